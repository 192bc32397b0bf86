"""What a learner is: the contract, rules written as formulas, and their default rates."""

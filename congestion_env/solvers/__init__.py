"""What a game comes to without play: equilibria, optima, and the routes that they use."""

"""The non-atomic equilibrium and optimum of the whole network."""

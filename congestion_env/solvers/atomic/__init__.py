"""Benchmarks of atomic games: pure and coarse equilibria, and the atomic optimum."""

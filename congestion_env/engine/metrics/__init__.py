"""The accumulators behind every reported figure, shared by `simulate` and the wrappers."""

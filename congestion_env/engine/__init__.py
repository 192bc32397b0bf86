"""Playing rounds: learners, the loadings that turn their choices into costs, and metrics."""

"""Comparisons of learners: stored studies, the leaderboard, fleets, and `check_learner`."""

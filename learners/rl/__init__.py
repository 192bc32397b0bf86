"""Baselines from deep reinforcement learning. Playing and loading a policy need no torch."""

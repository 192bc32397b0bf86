"""The ways to turn choices into loads and costs."""

"""Carrying out ready tasks, and showing their progress."""

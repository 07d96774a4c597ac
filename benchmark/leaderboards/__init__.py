"""Leaderboards: entries made from runs, and the boards made from entries."""

"""Sweeps: W&B's sweep files, their trials, and what the trials add up to."""

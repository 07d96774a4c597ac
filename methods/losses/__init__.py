"""Weighted losses for any network: their settings, and the training that follows from them."""

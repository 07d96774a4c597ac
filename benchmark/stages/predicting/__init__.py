"""Predicting an image, with a network that is loaded once."""

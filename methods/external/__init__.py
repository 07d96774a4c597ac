"""Predictions made elsewhere, behind the common interface."""

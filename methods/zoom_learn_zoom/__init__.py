"""Zoom-learn-Zoom behind the common interface."""

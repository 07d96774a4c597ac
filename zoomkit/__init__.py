"""Imaging and network pieces that the rest of zoombench shares."""

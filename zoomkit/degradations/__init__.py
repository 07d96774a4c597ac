"""Synthetic degradations. `recipes` holds their values and needs no torch; the other modules carry them out."""

"""Aligning a tele view to a wide one (ZIC section 4.1): features, photometric refinement, colour, confidence."""

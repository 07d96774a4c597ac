"""RAW-to-sRGB behind the common interface."""

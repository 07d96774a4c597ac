"""Decoding picture files that are not RAW, with all that they declare about how they look."""

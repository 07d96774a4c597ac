"""`zoom`: a method applied to the user's own files."""

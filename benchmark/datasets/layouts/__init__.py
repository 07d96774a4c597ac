"""How datasets lie on disk. Each recogniser takes a folder and returns what it found there, or None."""

"""The command `score`, which measures pictures that were made elsewhere."""

"""Finding, pairing and scoring pictures that lie in folders."""

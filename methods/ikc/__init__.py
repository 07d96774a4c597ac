"""IKC behind the common interface."""

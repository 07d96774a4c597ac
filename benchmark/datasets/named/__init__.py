"""Published datasets by name: their catalogue, their pairs, and telling whether a folder holds one of them."""

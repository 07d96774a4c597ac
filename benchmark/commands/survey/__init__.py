"""`survey`: a blind study of pairs as one page, and the table of preferences from its answers."""

"""Tables as LaTeX, Markdown, CSV and for the terminal."""

"""Tables, figures and numbers as a style sets them for a paper."""

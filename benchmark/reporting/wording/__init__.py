"""The sentences around a table, each made from facts."""

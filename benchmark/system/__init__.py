"""The machine, its libraries, its memory and its signals."""

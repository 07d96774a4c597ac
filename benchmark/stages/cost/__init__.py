"""What a method costs: counted operation by operation, and timed."""

"""Keys, planning and scheduling."""

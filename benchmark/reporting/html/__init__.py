"""Pages that are one file each: the report, and the leaderboards."""

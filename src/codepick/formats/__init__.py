"""Files to problems, and results to files."""

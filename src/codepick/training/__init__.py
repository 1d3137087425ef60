"""Fitting `auto`'s weights and the rankers to graded problems."""

"""Grading against the hidden reference, and the metrics that compare methods by it."""

"""Finished work, stored by content. Losing it costs time and never changes a result."""

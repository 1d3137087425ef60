"""Gathers what methods choose by: once, only as far as they need, and cached by content."""

"""Python functions."""

"""Runs Python functions, and the tests of them that are Python source."""

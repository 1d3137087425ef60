"""Python. `language.py` is the way in."""

"""Running Python functions, and tests of them."""

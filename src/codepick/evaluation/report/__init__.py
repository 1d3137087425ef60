"""The page that `eval --report` writes."""

"""The HTTP server: best-of-N in front of an OpenAI-compatible one, and `rank` and `check`."""

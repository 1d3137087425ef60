"""The library's calls. They block, keep no state between calls, and are safe in any thread."""

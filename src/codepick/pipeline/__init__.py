"""One problem from end to end, and a pool of them over threads or a Ray cluster."""

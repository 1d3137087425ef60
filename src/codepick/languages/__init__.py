"""How programs are found, built and started."""

"""What the kinds written in Python share. Nothing here runs a program."""

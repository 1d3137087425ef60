"""The languages whose programs are built, and then run through the sandbox's command door."""

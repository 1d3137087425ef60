"""The user's repository, which is only read, and the private copies that commands run in."""

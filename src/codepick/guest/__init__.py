"""The code that runs inside the sandbox.

It imports only the standard library and its own modules, so any interpreter can load it by path.
"""

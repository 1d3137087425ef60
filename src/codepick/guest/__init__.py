"""The code that runs inside the sandbox.

It imports only the standard library and its own modules, so the user's interpreter can load it by
path. It must therefore run on Python 3.9.
"""

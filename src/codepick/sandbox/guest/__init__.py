"""The code that runs inside the sandbox.

It imports only the standard library and its own modules, so the user's interpreter can load it by
path, from Python 3.9 on. The SQL engines run in codepick's own interpreter, and are exempt.
"""

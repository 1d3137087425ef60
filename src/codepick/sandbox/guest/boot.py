"""Starts a worker: `python boot.py CONTROL_FD`."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    # A bare package object, so that codepick and its dependencies are never imported here.
    package = type(sys)("codepick_guest")
    package.__path__ = [here]
    sys.modules[package.__name__] = package
    control = int(sys.argv[1])
    sys.argv[:] = ["program.py"]
    __import__("codepick_guest.fork_server").fork_server.serve(control)
    os._exit(0)  # codepick is waiting, and unloading a large library can take seconds

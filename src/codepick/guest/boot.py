"""Starts a worker: `python boot.py CONTROL_FD SETTINGS_JSON`."""

import importlib
import json
import os
import sys

if __name__ == "__main__":
    # A bare package object, so that codepick and its dependencies are never imported here.
    package = type(sys)("codepick_guest")
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
    sys.modules[package.__name__] = package
    control, settings = int(sys.argv[1]), json.loads(sys.argv[2])
    sys.argv[:] = ["program.py"]
    importlib.import_module("codepick_guest.worker").serve(control, settings)

"""Import this before matplotlib, which cannot be imported if `MPLBACKEND` names a backend that is not installed.

Jupyter sets that for every program that it starts, in whatever environment. Our figures need no backend, and one
that is installed is still used for the user's own.
"""

import os
import sys
from contextlib import suppress

if (_backend := os.environ.get("MPLBACKEND")) and "matplotlib" not in sys.modules:
    os.environ["MPLBACKEND"] = ""
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend

"""Lets the tests, and the scripts that they start, import the package of this checkout."""

import os
import sys

from support import build

PACKAGE = str(build.ROOT / "apps" / "python" / "src")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = PACKAGE
os.environ["OGRDELTA_LIBRARY"] = str(build.LIBRARY)

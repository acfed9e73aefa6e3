"""Lets the tests, and the scripts that they start, import the package of this checkout."""

from support import build

build.enter_package()

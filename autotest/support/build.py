"""The build under test: the folder that OGRDELTA_BUILD names, or else `build` in the checkout."""

import configparser
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "data"
FOLDER = Path(os.environ.get("OGRDELTA_BUILD", ROOT / "build")).resolve()
PLUGIN = FOLDER / "gdalplugins" / "ogr_DELTA.so"
COMMAND = FOLDER / "bin" / "ogrdelta"
LIBRARY = FOLDER / "lib" / "libogrdelta.so"

_settings = configparser.ConfigParser(interpolation=None)
if not _settings.read(FOLDER / "autotest" / "settings.ini"):
    raise RuntimeError(f"{FOLDER} is not a build with tests; run scripts/test, or set OGRDELTA_BUILD")

GDAL_VERSION = tuple(int(part) for part in _settings["gdal"]["version"].split(".")[:2])
GDAL_PROGRAMS = Path(_settings["gdal"]["programs"])
GDAL_PLUGINS = Path(_settings["gdal"]["plugins"])
MARKERS_OFF = frozenset(filter(None, _settings["tests"]["markers_off"].split("|")))
REAL_DATA = Path(_settings["tests"]["real_data"])

# What a program must preload before it loads a plugin that was built with a sanitizer; else "".
SANITIZER = _settings["tests"].get("sanitizer", "")


def preload(*libraries: Path | str) -> str:
    """A value for LD_PRELOAD that loads these libraries, and keeps the sanitizer."""
    return ":".join(str(library) for library in (SANITIZER, *libraries) if library)


def enter() -> None:
    """Make this process and its children use the build, and the GDAL that it was built for."""
    os.environ["OGRDELTA_BUILD"] = str(FOLDER)
    os.environ["GDAL_DRIVER_PATH"] = f"{PLUGIN.parent}:{GDAL_PLUGINS}"
    os.environ["PATH"] = f"{COMMAND.parent}:{GDAL_PROGRAMS}:{os.environ['PATH']}"
    os.environ["PROJ_NETWORK"] = "OFF"


def enter_package() -> None:
    """Let this process and its children import the Python package of this checkout, on this build."""
    package = str(ROOT / "apps" / "python" / "src")
    sys.path.insert(0, package)
    os.environ.update(PYTHONPATH=package, OGRDELTA_LIBRARY=str(LIBRARY))

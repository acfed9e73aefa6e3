"""The QGIS plugin: a review panel and Processing tools. They show and ask; the library decides."""

import sys
from pathlib import Path
from typing import Any


def classFactory(iface: Any) -> object:
    # The package `ogrdelta` lies there: a link in an install, and a copy in the zip.
    sys.path.insert(0, str(Path(__file__).with_name("python")))
    from ogrdelta_qgis.plugin import Plugin

    return Plugin(iface)

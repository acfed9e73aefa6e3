"""What the pytest suites share. Start with `support.project`.

GDAL loads its plugins when `osgeo` is imported, so importing this package sets the environment first.
"""

from support import build

build.enter()

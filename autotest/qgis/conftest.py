"""Programs that run under Xvfb, and take orders."""

import json
import os
import subprocess
import sys
import types
from contextlib import contextmanager

import pytest

from support import layers
from support.datasets import Town
from support.layers import square

# For this folder's name pytest would import QGIS, which changes how the driver behaves in all suites.
sys.modules.setdefault("qgis", types.ModuleType("qgis"))


class Remote:
    """Calls the methods of desktop.py or reviewer.py, and reads what the driver logs there."""

    def __init__(self, process, log):
        self.process, self.stderr = process, log

    def __getattr__(self, method):
        def call(*arguments):
            print(json.dumps([method, *arguments], default=str), file=self.process.stdin, flush=True)
            answer = self.process.stdout.readline()
            assert answer, self.stderr.read_text()
            return json.loads(answer)

        return call

    def said(self):
        return "\n".join([self.stderr.read_text(), *self.log()])

    def scans(self):
        return self.said().count("computing the delta")


@pytest.fixture
def town(project):
    """The project as a dataset, with a week pending: polygons, points in degrees, and a plain table."""
    town = Town(project.folder)
    town.policy(layers={"trees": {"identity_column": "name", "source": {"path": "trees.gpkg"}}, "roads": {}})
    town.policy(hash={"geometry": {"grid_size": "1 mm"}})
    for v, last in ("old", 3), ("new", 4):
        town.send(parcels=[(1, "old", square(20)), (2, v, square(40)), (last, v, square(20 * last))])
        town.send(roads=[(1, "old", "LINESTRING (0 20,100 20)")])
        town.send("id v", owners=[(1, v), (2, v)])
        trees = [(1, "oak", v, "POINT (4.51166 0.000045)")]
        layers.write(town.folder / "trees.gpkg", trees, "id name v geometry", layer="trees", crs="EPSG:4326")
        if v == "old":
            town.take()
    return town


@pytest.fixture(scope="module")
def under_xvfb(tmp_path_factory):
    @contextmanager
    def start(program, screen, **variables):
        home = tmp_path_factory.mktemp("home")
        home.chmod(0o700)
        variables |= {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "QT_QPA_PLATFORM": "xcb"}
        command = ["xvfb-run", "-a", "-s", f"-screen 0 {screen} -nolisten tcp"]
        command += ["sh", "-c", '"$@" 2>>"$0"', home / "stderr", *program]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | variables, cwd=home, **pipes) as process:
            yield Remote(process, home / "stderr")

    return start

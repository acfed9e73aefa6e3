"""The .deb, and a build from a git URL. Neither touches the system."""

import re
import shlex
import subprocess

import pytest

from support import build
from support.layers import points
from support.pages import DOCS, Page
from support.project import assert_mentions

pytestmark = pytest.mark.deb

QGIS = """
from qgis.core import QgsApplication, QgsVectorLayer
application = QgsApplication([], False)
application.initQgis()
layer = QgsVectorLayer("DELTA:policy.yaml|option:SOURCE=week1.geojson", "delta", "ogr")
print(sorted(feature["delta_kind"] for feature in layer.getFeatures()))
del layer
application.exitQgis()
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run(
        ["cpack", "--config", build.FOLDER / "CPackConfig.cmake", "-B", folder], check=True, cwd=folder
    )
    (made,) = folder.glob("ogrdelta_*.deb")
    subprocess.run(["dpkg-deb", "--extract", made, folder / "root"], check=True)
    return made


@pytest.fixture
def installed(package, shell):
    """Runs a script in a mount namespace of its own, in which the package's files lie over /usr."""
    mount = f"mount -t overlay overlay -o lowerdir={package.parent}/root/usr:/usr /usr\n"
    return lambda script: shell(f"unshare --map-root-user --mount bash -ec {shlex.quote(mount + script)}")


def test_it_depends_on_the_libraries_that_it_links(package, shell):
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", shell(f"dpkg-deb --field {package} Depends").stdout)
    for start in ["libgdal", "libproj", "libsqlite3", "libssl", "libutf8proc", "libyaml"]:
        assert any(name.startswith(start) for name in depends), depends
    assert not [name for name in depends if name.endswith("-dev") or "ogrdelta" in name]


def test_ogr2ogr_finds_the_driver_with_no_variable_set(installed, main_job):
    main_job(installed)


def test_the_tutorial_runs_with_nothing_replaced(installed):
    tutorial = Page(DOCS / "tutorial.md")
    tutorial.check(installed(tutorial.script).stdout)


def test_python_finds_the_package_with_no_variable_set(installed, project):
    project.deliver(points(3))
    script = "import ogrdelta; print(ogrdelta.open('policy.yaml').commit())"
    assert installed(f"/usr/bin/python3 -c {shlex.quote(script)}").stdout == "1\n"


@pytest.mark.qgis
def test_qgis_finds_the_driver_with_no_variable_set(installed, main_job):
    main_job(installed)
    done = installed(f"HOME=$PWD QT_QPA_PLATFORM=offscreen /usr/bin/python3 -c {shlex.quote(QGIS)}")
    assert done.stdout == "['deleted', 'inserted', 'updated', 'updated']\n"


@pytest.mark.qgis
def test_qgis_finds_the_plugin_with_no_variable_set(installed, qgis_job):
    qgis_job(installed)


def test_a_clone_builds_and_installs_even_without_leaflet(project, shell, main_job, tmp_path):
    said = shell(f"""cd {tmp_path}
        git clone --quiet --depth 1 file://{build.ROOT} clone
        cmake -S clone -B clone/build -G Ninja -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \\
            -DCMAKE_IGNORE_PATH=/usr/share/javascript/leaflet
        cmake --build clone/build
        cmake --install clone/build --prefix prefix
        rm -rf clone""").stderr
    assert_mentions(said, "Leaflet is missing", "libjs-leaflet", "npm", "OGRDELTA_LEAFLET")
    assert_mentions(main_job(lambda script: shell(script, tmp_path / "prefix")).stderr, "report has no map")

"""`cmake --install`."""

import re
import shutil
import sys
import tomllib

import pytest
import yaml

from support import build
from support.layers import points
from support.project import assert_mentions

FILES = """bin/ogrdelta lib/gdalplugins/ogr_DELTA.so lib/libogrdelta.so include/ogrdelta.h
    lib/pkgconfig/ogrdelta.pc share/man/man1/ogrdelta.1 share/bash-completion/completions/ogrdelta
    share/ogrdelta/policy.schema.json share/ogrdelta/delta.qml share/doc/ogrdelta/LICENSE
    lib/python3/dist-packages/ogrdelta/py.typed"""


PYTHON = f"""PYTHONPATH=$GDAL_DRIVER_PATH/../python3/dist-packages GDAL_DRIVER_PATH=disable \\
    {sys.executable} -c 'import ogrdelta_cluster.library as library; library.load()'"""


def test_the_files_are_there(prefix):
    assert [name for name in FILES.split() if not (prefix / name).is_file()] == []


def test_the_main_job_runs(prefix, shell, main_job):
    main_job(lambda script: shell(script, prefix))


@pytest.mark.parametrize(
    "command", ["ogrdelta -version", "ogrinfo --formats", pytest.param(PYTHON, id="python")]
)
def test_the_installed_library_is_the_one_that_is_loaded(prefix, shell, command):
    said = shell(f"LD_DEBUG=files {command}", prefix).stderr
    (loaded,) = re.findall(r"calling init: (.*libogrdelta.*)", said)
    assert loaded.startswith(str(prefix))


@pytest.mark.qgis
def test_qgis_finds_the_plugin_in_the_home_folder_with_no_variable_set(shell, qgis_job):
    shell(f"export HOME=$PWD; cmake --install {build.FOLDER} --prefix ~/.local")
    qgis_job(shell)


def test_the_example_builds_with_pkg_config(project, prefix, shell):
    shell(f"""export PKG_CONFIG_PATH={prefix}/lib/pkgconfig:{build.GDAL_PLUGINS.parent}/pkgconfig
        cc -Wall -Werror {prefix}/share/doc/ogrdelta/example.c $(pkg-config --cflags --libs ogrdelta)""")
    project.deliver(points(3))
    project.commit()
    project.deliver([*points(1), *points(1, "y", 2), *points(1, start=4)])
    shell("./a.out policy.yaml >/dev/full", status=1)
    *changes, last = shell("./a.out policy.yaml").stdout.splitlines()
    assert (sorted(changes), last) == (["deleted 3", "inserted 4", "updated 2"], "committed run 2")
    assert shell("./a.out policy.yaml").stdout == ""
    assert_mentions(shell("./a.out other.yaml", status=1).stderr, "other.yaml")


OTHER_GDAL = r"""
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char **words;

const char *GDALVersionInfo(const char *what)
{
    return words[strcmp(what, "VERSION_NUM") ? 3 : 2];
}

void CPLError(int level, int number, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vprintf(format, values);
}

int main(int count, char **arguments)
{
    words = arguments;
    ((void (*)(void))dlsym(dlopen(words[1], RTLD_LAZY), "RegisterOGRDELTA"))();
    return dlopen("libogrdelta.so.1", RTLD_LAZY | RTLD_NOLOAD) ? 9 : 0;
}
"""


def test_another_gdal_gets_a_message_and_loads_nothing(project, prefix, shell):
    (project.folder / "host.c").write_text(OTHER_GDAL)
    shell("cc -rdynamic host.c -ldl")
    major, minor = build.GDAL_VERSION
    for release in [(major, minor - 1), (major, minor + 1), (major + 1, minor)]:
        number, name = "{}{:02}0100".format(*release), "{}.{}.1".format(*release)
        said = shell(f"./a.out {prefix}/lib/gdalplugins/ogr_DELTA.so {number} {name}").stdout
        assert_mentions(said, f"built for GDAL {major}.{minor},", f"this is GDAL {name}", prefix)


def test_a_plugin_without_its_library_says_so(project, prefix, shell):
    shutil.copy(prefix / "lib/gdalplugins/ogr_DELTA.so", project.folder)
    done = shell("GDAL_DRIVER_PATH=. ogrinfo --formats")
    assert_mentions(done.stderr, "DELTA driver is off", "needs libogrdelta.so.1")
    assert "DELTA" not in done.stdout


def test_the_conda_recipe_and_the_python_package_have_the_projects_version(project):
    recipe = yaml.safe_load((build.ROOT / "scripts/packaging/recipe.yaml").read_text())
    assert project.ogrdelta("-version").stdout.startswith(f"ogrdelta {recipe['package']['version']},")
    package = tomllib.loads((build.ROOT / "apps/python/pyproject.toml").read_text())
    assert package["project"]["version"] == recipe["package"]["version"]


@pytest.mark.pyogrio  # that environment has pip
@pytest.mark.parametrize("folder", ["python", "cluster"])
def test_pip_installs_both_packages(project, shell, folder):
    project.deliver(points(3))
    script = (
        "import ogrdelta, ogrdelta_cluster.stages; print(ogrdelta.open('policy.yaml').counts['inserted'])"
    )
    done = shell(f"""cp -r {build.ROOT}/apps/python {build.ROOT}/apps/cluster .
        {sys.executable} -m pip install -q --no-index --no-deps --no-build-isolation --target site ./{folder}
        test -f site/ogrdelta/py.typed
        OGRDELTA_LIBRARY={build.LIBRARY} PYTHONPATH=site {sys.executable} -c "{script}" """)
    assert done.stdout == "3\n"

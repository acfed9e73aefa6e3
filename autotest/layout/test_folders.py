"""The folders of driver/ use one another in one direction, and only os/ calls the system."""

import ctypes
import re
import subprocess
from functools import cache

import pytest

from support import build

DRIVER = build.ROOT / "driver"

# Each folder, in the order of driver/CMakeLists.txt, with the folders that it names there.
NAMED = {
    folder: re.findall(r"\bod_(\w+)", links)
    for folder, links in re.findall(
        r"^ogrdelta_folder\((\w+)([^)]*)\)", (DRIVER / "CMakeLists.txt").read_text(), re.MULTILINE
    )
}

ISO_HEADERS = """
    assert ctype errno float inttypes limits math stdarg stdatomic stdbool stddef stdint stdio stdlib string
    time"""
LIBRARY_HEADERS = (
    r"(cpl_|gdal|geodesic|geos_c|libpq|ogr|openssl/|proj|simdjson|sqlite3|utf8proc|xxhash|yaml|yajl/|zlib).*"
    r"|[a-z_]+"
)

ISO_FUNCTIONS = """
    abort abs aligned_alloc atexit atoi bsearch calloc clearerr copysign fclose feof ferror fflush fopen
    fprintf fputc fputs fread free frexp fseek fwrite getenv labs ldexp llabs malloc memchr memcmp memcpy
    memmove memset modf qsort realloc remove rename snprintf sscanf stderr stdin stdout strchr strcmp
    strcpy strcspn strerror strlen strncat strncmp strpbrk strrchr strspn strstr strtol strtoll strtoul
    strtoull timespec_get tolower toupper vsnprintf"""

# The compiler brings the first two, CPL's EQUAL the next two, and the macros of os/thread.h the rest.
UNWRITTEN = r"_.*|bcmp|stpcpy|strcasecmp|strncasecmp|pthread_.*"


def may_use(folder):
    return {folder}.union(*map(may_use, NAMED[folder]))


def sources(folder):
    return [path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".cpp")]


@cache
def symbols(archive, which):
    (nm,) = re.findall(r"^CMAKE_NM:\w+=(.+)", (build.FOLDER / "CMakeCache.txt").read_text(), re.MULTILINE)
    listed = subprocess.run([nm, "-gj", which, archive], check=True, capture_output=True, text=True)
    return {name for name in listed.stdout.split() if not name.endswith(":")}


def archive_of(folder):
    return build.FOLDER / "driver" / f"libod_{folder}.a"


def test_the_order_has_every_folder_and_is_the_manuals():
    order = list(NAMED)
    assert set(order) == {path.name for path in DRIVER.iterdir() if path.is_dir()}
    for position, folder in enumerate(order):
        assert set(NAMED[folder]) <= set(order[:position]), folder
    manual = (build.ROOT / "docs/internals/architecture.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)/` \|", manual, re.MULTILINE) == order


def test_hashing_and_storing_know_nothing_of_reading():
    assert not may_use("store") & {"source", "tabular"}


@pytest.mark.parametrize("folder", NAMED)
def test_a_folder_includes_and_calls_only_those_that_it_names(folder):
    allowed = may_use(folder)
    for path in sources(DRIVER / folder):
        assert set(re.findall(r'#include "(\w+)/', path.read_text("utf-8"))) <= allowed, path
    called = symbols(archive_of(folder), "--undefined-only")
    assert called
    for other in NAMED.keys() - allowed:
        upward = called & symbols(archive_of(other), "--defined-only")
        assert not upward, other


@pytest.mark.parametrize("folder", [*list(NAMED)[1:], "../apps"])
def test_only_os_calls_the_system(folder):
    for path in sources(DRIVER / folder):
        text = path.read_text("utf-8")
        for header in re.findall(r"#\s*include <(.+)>", text):
            assert header[:-2] in ISO_HEADERS.split() or re.fullmatch(LIBRARY_HEADERS, header), path
        assert not re.search(r"\b(pthread_\w+|strn?casecmp)\b", text), path
    apps = build.FOLDER / "apps" / "CMakeFiles" / "ogrdelta_cli.dir"
    programs = [
        apps / f"{path.relative_to(build.ROOT / 'apps')}.o" for path in (build.ROOT / "apps").rglob("*.c")
    ]
    built = [archive_of(folder)] if folder in NAMED else programs
    called = set().union(*(symbols(path, "--undefined-only") for path in built))
    libc = ctypes.CDLL("libc.so.6")
    of_libc = {
        name.removesuffix("64")
        for name in called
        if not re.fullmatch(UNWRITTEN, name) and hasattr(libc, name)
    }
    beyond_iso = of_libc - set(ISO_FUNCTIONS.split())
    assert called and not beyond_iso

"""The manual is complete, its links lead somewhere, and its messages are the product's."""

import re
import xml.etree.ElementTree as ElementTree

import pytest
import yaml
from osgeo import gdal

from support import build
from support.pages import DOCS, PAGES, README, Page


def text_of(name):
    return (DOCS / name).read_text("utf-8")


def lacking(names, page):
    assert names
    return sorted(
        name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){name}(?![\w-])", text_of(page))
    )


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            reached.add(target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
    assert reached | {README} >= set(PAGES)


def test_every_command_and_flag_is_there(project):
    commands = {path.stem for path in (build.ROOT / "apps/commands").glob("*.c")}
    helps = "".join(project.ogrdelta(command, "-help").stdout for command in commands)
    assert lacking(commands | set(re.findall(r"^  (-\S+)", helps, re.M)), "reference/command.md") == []


def test_every_open_option_is_there():
    options = ElementTree.fromstring(gdal.GetDriverByName("DELTA").GetMetadataItem("DMD_OPENOPTIONLIST"))
    assert lacking([option.get("name") for option in options], "reference/driver.md") == []


def test_every_function_is_there():
    header = (build.ROOT / "include/ogrdelta.h").read_text()
    assert lacking(re.findall(r"^OGRDELTA_API [^(]*?(\w+)\(", header, re.M), "reference/c.md") == []


def test_the_policys_example_is_valid(project):
    (policy,) = Page(DOCS / "reference/policy.md").blocks("yaml")
    project.settings = yaml.safe_load(policy)
    project.policy_path.write_text(policy)
    project.deliver([(1, "a", "b", 2.5, "POINT (0 0)")], "parcel_id land_use owner area_m2 geometry")
    assert project.look().changes == {"inserted": [1]}


@pytest.fixture(scope="module")
def library():
    return build.LIBRARY.read_bytes()


@pytest.mark.parametrize("message", re.findall(r"^\| `(.*?)` \|", text_of("messages.md"), re.M))
def test_a_listed_message_is_the_products(library, message):
    assert [part for part in re.split("…|`, `", message) if part.strip().encode() not in library] == []

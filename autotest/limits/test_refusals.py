"""Past a limit comes a quick, clear refusal. At the limit, all is well."""

import os
import struct

import pytest

from support import build, layers
from support.project import assert_mentions

MIB = 1 << 20
VRT = """<OGRVRTDataSource><OGRVRTLayer name="things">
<SrcDataSource>DELTA:{}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"""


def append(capped, text):
    with capped.policy_path.open("a") as policy:
        policy.write(text)


def test_a_policy_may_have_one_mebibyte_and_no_more(capped):
    capped.deliver(layers.points(1))
    append(capped, "#" * (MIB - capped.policy_path.stat().st_size))
    assert capped.counts() == {"inserted": 1}
    append(capped, "#")
    assert_mentions(capped.refused(), "policy.yaml", "1 MiB")


def test_a_huge_file_named_as_the_policy_is_not_read(capped):
    os.truncate(capped.policy_path, 1 << 36)
    assert_mentions(capped.refused(), "policy.yaml", "1 MiB")


def laughs(first, form):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{i}: &a{i} {form.format(', '.join([f'*a{i - 1}'] * 9))}\n" for i in range(1, 25)
    )


HOSTILE = {
    "lists": ("a: " + "[" * 500_000, "32"),
    "mappings": ("a: " + "{a: " * 200_000, "32"),
    "blocks": ("a:\n" + "- " * 400_000, "32"),
    "depth through aliases": (
        "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)),
        "32",
    ),
    "nodes": ("a: [" + "1," * 400_000 + "]", "100,000"),
    "nodes through aliases": (laughs("x", "[{}]"), "100,000"),
    "nodes through merges": (laughs("{k: v}", "{{<<: [{}]}}"), "100,000"),
    "text through aliases": (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50_000}]", "8 MiB"),
    "an alias inside its anchor": ("a: &a [*a]", "anchor"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_yaml_is_refused(capped, name):
    text, limit = HOSTILE[name]
    append(capped, text)
    assert_mentions(capped.refused(), "policy.yaml:", limit)


def test_a_policy_of_many_names_and_anchors_is_checked_whole(capped):
    names = [f"c{i}" for i in range(20_000)]
    capped.policy_path.write_text(
        "policy_version: 1\nlayer: things\nidentity_column: id\n"
        "hash:\n  geometry: {method: none}\n  null_token: x\n"
        f"  attributes: [{','.join(f'&{name} {name}' for name in names)}]\n"
        f"  columns: {{{','.join(f'{name}: {{}}' for name in names)}}}\n"
        f"  exclude: [{','.join(f'x{name}' for name in names)},*c19999]\n"
    )
    assert_mentions(capped.refused(), "policy.yaml:", "c19999", "exclude")


def nested(levels, x=0):
    return struct.pack("<BII", 1, 7, 1) * (levels - 1) + struct.pack("<BIdd", 1, 1, x, 0)


def test_geometry_may_nest_32_deep(capped):
    capped.deliver_raw([(1, "a", nested(32))])
    assert capped.counts("commit") == {"inserted": 1}
    capped.deliver_raw([(1, "a", nested(32, x=1))])
    assert capped.counts() == {"updated": 1}


@pytest.mark.parametrize("levels", [33, 34, 1_000_000])
def test_deeper_geometry_is_refused(capped, levels):
    capped.deliver_raw([(1, "a", nested(1)), (2, "b", nested(levels))])
    assert_mentions(capped.refused(), "things.gpkg", "feature 2")


def test_deep_wkt_is_refused(capped):
    capped.deliver_text(f'id,v,WKT\n1,a,"{"GEOMETRYCOLLECTION(" * 5000}POINT(0 0){")" * 5000}"\n')
    assert_mentions(capped.refused(), "things.csv")


def test_deep_json_in_a_cell_is_refused(capped):
    capped.policy(hash={"columns": {"v": {"type": "json"}}})
    capped.deliver_raw([(1, "[" * 128 + "]" * 128, None)])
    assert capped.counts("commit") == {"inserted": 1}
    capped.deliver_raw([(1, "[" * 1_000_000 + "]" * 1_000_000, None)])
    assert_mentions(capped.refused(), "things.gpkg", "feature 1", "JSON")


def test_a_table_of_too_many_columns_is_refused(capped):
    capped.deliver_text("id,v" + "".join(f",c{i}" for i in range(16_383)) + "\n")
    assert_mentions(capped.refused(), "things.csv", "16384 columns")


def test_a_quote_that_swallows_a_large_file_is_refused(capped):
    capped.deliver_text('id,v\n1,"a\n' + f"2,{'b' * 1021}\n" * (129 * 1024))
    assert_mentions(capped.refused(), "things.csv", "line 2", "128 MB")


def test_a_geometry_that_claims_billions_of_vertices_is_refused(capped):
    capped.deliver_raw([(1, "a", struct.pack("<BIIdd", 1, 2, 0xFFFFFFFF, 0, 0))])
    assert_mentions(capped.refused(), "things.gpkg", "feature 1")


def test_a_feature_over_one_gibibyte_is_refused_unread(capped):
    path = capped.deliver(layers.points(1), format="fgb")
    with path.open("r+b") as file:
        feature_at = 12 + struct.unpack("<8xI", file.read(12))[0]
        file.seek(feature_at)
        file.write(struct.pack("<I", 1024 * MIB + 8))
        file.truncate(feature_at + 4 + 1024 * MIB + 8)  # a hole, which takes no disk
    assert_mentions(capped.refused(memory=1024 * MIB), "things.fgb", "1 GiB")


def test_a_feature_of_many_values_that_add_up_to_a_gibibyte_is_refused(capped):
    capped.deliver_raw([(1, "x" * (8 * MIB), None)])
    copies = "".join(f'<Field name="v{i}" src="v"/>' for i in range(129))
    (capped.folder / "wide.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="things"><SrcDataSource>things.gpkg</SrcDataSource>'
        f'<Field name="id"/><Field name="v"/>{copies}</OGRVRTLayer></OGRVRTDataSource>'
    )
    capped.policy(source="wide.vrt")
    assert_mentions(capped.refused(memory=3072 * MIB), "wide.vrt", "larger than 1 GiB")


@pytest.mark.parametrize(
    "source", ["policy.yaml", "DELTA:policy.yaml", "self.vrt", "other.yaml", "other.vrt"]
)
def test_a_policy_cannot_be_its_own_source(capped, source):
    other = capped.folder / "other.yaml"
    other.write_text(capped.policy_path.read_text() + "source: self.vrt\n")
    (capped.folder / "self.vrt").write_text(VRT.format(capped.policy_path))
    (capped.folder / "other.vrt").write_text(VRT.format(other))
    capped.policy(source=source)
    assert_mentions(capped.refused(), "policy", "source")
    done = capped.under_cap(build.COMMAND, "commit", "policy.yaml", status=None)
    assert done.status in (1, 2)
    assert capped.stored() is None

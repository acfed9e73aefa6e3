"""data/policy.schema.json and the parser agree on which policies are right."""

import json

import jsonschema
import pytest
import yaml

from support import build

SCHEMA = json.loads((build.DATA / "policy.schema.json").read_text())
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)

# Each is laid over the default policy, and null removes a key.
RIGHT = """
policy_version: 2
identity_column: [id, geometry]
crs: EPSG:25832
source: things.gpkg
source: {path: "day_{date}.csv", date_format: "%Y-%m-%d", complete: false, rename: {a: b}}
source: {sql: SELECT 1, open_options: {HEADERS: "YES"}}
source: {separator: ";", decimal_separator: ",", date_order: dmy, header_row: 3, encoding: CP1252}
hash: {geometry: {method: none, grid_size: null}}
hash: {geometry: {grid_size: 1 mm, tolerance: 0.5 m, z_grid_size: 0.01, ignore: [z, line_direction]}}
hash: {geometry: {grid_size: 1e-7 deg, tolerance: 0, normalize_ring_order: false}}
hash: {attributes: [], exclude: stamp}
hash: {columns: {v: {type: number, tolerance: 0.01}, "*": {trim: true, null_values: ["", -9999]}}}
duplicates: pair
duplicates: {mode: deduplicate, order_by: [v DESC]}
incremental: {mode: stateful, column: v, initial_value: 7}
incremental: {mode: rolling_window, column: v, lookback_days: 0.5, skip_if_unchanged: true}
apply: {mode: upsert, deletes: soft, target: out.gpkg, table: t, batch_size: 1}
apply: {mode: replace_partition, deletes: hard, partition_column: v}
apply: {mode: history, schema: city, names: lower, widen: false}
apply: {require_delta_ratio_below: 2, require_delete_ratio_below: 0.05}
store: {path: x.store, must_exist: false, checksum: true, commit: manual, keep: hashes}
store: {history: 3}
store: {history: all}
{layer: null, layers: {a: {}, b: {identity_column: k, hash: {attributes: [w]}, apply: {table: t}}}}
{layer: null, identity_column: null, layers: {a: {identity_column: k, source: a.shp}}}
"""

WRONG = """
policy_version: null
layer: null
layer: [a, b]
identity_column: null
identity_column: []
identity_column: [id, id]
identity: id
hash: null
hash: {attributes: null}
hash: {null_token: null}
hash: {null_token: ""}
hash: {geometry: null}
hash: {geometry: {method: wkb}}
hash: {geometry: {grid_size: null}}
hash: {geometry: {grid_size: 0}}
hash: {geometry: {grid_size: -1}}
hash: {geometry: {grid_size: 1 furlong}}
hash: {geometry: {tolerance: -1}}
hash: {geometry: {z_grid_size: 1 deg}}
hash: {geometry: {ignore: [colour]}}
hash: {geometry: {normalize_ring_order: perhaps}}
hash: {geometry: {gridsize: 1}}
hash: {columns: {v: {type: integer}}}
hash: {columns: {v: {tolerance: -1}}}
hash: {columns: {v: {trimmed: true}}}
source: {where: a = 1, sql: SELECT 1}
source: {header_row: 0}
source: {date_order: ydm}
source: {rename: [a, b]}
source: {file: things.gpkg}
duplicates: first
duplicates: {mode: deduplicate}
incremental: {mode: stateful}
incremental: {mode: rolling_window, column: v}
incremental: {mode: rolling_window, column: v, lookback_days: 0}
incremental: {mode: stateful, column: v, lookback_days: 3}
apply: {mode: merge}
apply: {deletes: never}
apply: {batch_size: 0}
apply: {batch_size: 1.5}
apply: {require_delta_ratio_below: -0.1}
store: {commit: auto}
store: {keep: nothing}
store: {history: 0}
store: {history: some}
layers: {a: {}}
{layer: null, layers: {}}
{layer: null, layers: [a, b]}
{layer: null, layers: {a: {key: id}}}
{layer: null, layers: {a: {store: {path: a.store}}}}
{layer: null, layers: {a: {}}, apply: {table: t}}
"""


def verdicts(project):
    """Whether the schema, and whether the parser, takes the policy. AUDIT needs no delivery."""
    try:
        project.open(AUDIT="YES")
        parsed = True
    except RuntimeError as error:
        parsed = "policy.yaml:" not in str(error)
    # PyYAML makes dates of what is text in YAML 1.2, which editors read.
    as_json = json.dumps(yaml.safe_load(project.policy_path.read_text()), default=str)
    return VALIDATOR.is_valid(json.loads(as_json)), parsed


def test_it_is_a_schema():
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize("name", sorted(path.parent.name for path in build.DATA.glob("*/policy.yaml")))
def test_both_take_the_examples(project, name):
    project.example(name)
    assert verdicts(project) == (True, True)


@pytest.mark.parametrize("line", RIGHT.strip().splitlines())
def test_both_take_a_right_policy(project, line):
    project.policy(**yaml.safe_load(line))
    assert verdicts(project) == (True, True)


@pytest.mark.parametrize("line", WRONG.strip().splitlines())
def test_both_refuse_a_wrong_policy(project, line):
    project.policy(**yaml.safe_load(line))
    assert verdicts(project) == (False, False)

"""A scratch folder with a policy, deliveries and a store, used as a user would use it.

The fixture `project` gives one, with DEFAULT_POLICY written and its folder as the working directory:

    def test_an_edit_is_caught(project):
        project.deliver([(1, "a", "POINT (0 0)"), (2, "b", "POINT (1 1)")])
        project.commit()                            # in this process, which is quick
        project.deliver([(1, "A", "POINT (0 0)")], format="shp")
        assert project.look().changes == {"updated": [1], "deleted": [2]}
        assert project.export().rows[0]["v"] == "A"  # through the real ogr2ogr
        assert project.ogrdelta("status", "policy.yaml", "-json").json["updated"] == 0

Open options are keyword arguments: `project.look(DETAIL="YES")`.
"""

import json
import shutil
import sqlite3
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from osgeo import gdal

from support import build, layers
from support.layers import Row

DEFAULT_POLICY: dict[str, Any] = {
    "policy_version": "1",
    "layer": "things",
    "identity_column": "id",
    "hash": {
        "geometry": {"method": "wkb_precision", "grid_size": 0.001},
        "attributes": ["v"],
        "null_token": "\0NULL",
    },
}


@dataclass
class Delta:
    """What came out of a look or an export."""

    rows: list[Row]
    key: list[str]
    metadata: dict[str, str] = field(default_factory=dict)
    said: str = ""  # GDAL's warnings, or ogr2ogr's stderr

    @property
    def changes(self) -> dict[str, list[Any]]:
        """The sorted keys of each kind that occurs. A composite key is a tuple."""
        kinds: dict[str, list[Any]] = {}
        for row in self.rows:
            kinds.setdefault(row["delta_kind"], []).append(self.key_of(row))
        return {kind: sorted(keys, key=_order) for kind, keys in kinds.items()}

    def key_of(self, row: Row) -> Any:
        values = {name.strip().lower(): value for name, value in row.items()}
        parts = tuple(values[name.lower()] for name in self.key)
        return parts[0] if len(parts) == 1 else parts

    def __getitem__(self, key: Any) -> Row:
        """The one row with this key."""
        (row,) = (row for row in self.rows if self.key_of(row) == key)
        return row


@dataclass
class Outcome:
    """What a program did."""

    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Project:
    """One policy, `policy.yaml`, in a folder of its own."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.policy_path = folder / "policy.yaml"
        self.store = folder / "policy.store"
        self.name = f"DELTA:{self.policy_path}"
        self.settings = DEFAULT_POLICY
        self.policy()

    def policy(self, **changes: Any) -> None:
        """Lay changes over the policy: `policy(hash={"geometry": {"tolerance": 0}})`. None removes a key."""
        self.settings = _merged(self.settings, changes)
        self.policy_path.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def example(self, name: str) -> Path:
        """Take the policy of an example in data/, and return the example's folder."""
        shutil.copy(build.DATA / name / "policy.yaml", self.policy_path)
        self.settings = yaml.safe_load(self.policy_path.read_text())
        return build.DATA / name

    def deliver(
        self,
        rows: Iterable[Sequence[Any]],
        columns: str | Sequence[str] = "id v geometry",
        *,
        format: str = "gpkg",
        crs: str | None = "EPSG:25832",
        options: Sequence[str] = (),
    ) -> Path:
        """Replace the delivery beside the policy, which is named after the layer. See `layers.write`."""
        path = self._make_room(format)
        layers.write(path, rows, columns, layer=self.settings["layer"], crs=crs, options=options)
        return path

    def deliver_text(self, text: str, *, format: str = "csv", encoding: str = "utf-8") -> Path:
        """Replace the delivery with exactly this text."""
        path = self._make_room(format)
        path.write_bytes(text.encode(encoding))
        return path

    def open(self, **options: Any) -> Any:
        """The delta as a gdal.Dataset. A refusal raises RuntimeError."""
        return gdal.OpenEx(self.name, gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR, open_options=_pairs(options))

    def look(self, **options: Any) -> Delta:
        """Read the delta in this process, and leave it pending."""
        return self._read(options, commit=False)

    def commit(self, **options: Any) -> Delta:
        """Read the delta in this process, and commit it."""
        return self._read(options, commit=True)

    def audit(self, layer: str) -> list[Row]:
        """The rows of delta_events, delta_runs or delta_hashes."""
        dataset = self.open(AUDIT="YES")
        return [layers.row_of(feature) for feature in dataset.GetLayerByName(layer)]

    def refusal(self, **options: Any) -> str:
        """The message of an open that must fail and must leave the store alone, without the folder's name."""
        before = self.stored()
        try:
            delta = self.look(**options)
        except RuntimeError as error:
            assert self.stored() == before, "the refusal changed the store"
            return str(error).replace(str(self.folder), "")
        raise AssertionError(f"no refusal, but {delta.rows[:5]}")

    def export(self, *arguments: str, **options: Any) -> Delta:
        """Run `ogr2ogr -f GPKG out.gpkg DELTA:policy.yaml ARGUMENTS`, which must succeed."""
        out = self.folder / "out.gpkg"
        out.unlink(missing_ok=True)
        open_options = [word for pair in _pairs(options) for word in ("-oo", pair)]
        done = self.run("ogr2ogr", "-f", "GPKG", out.name, "DELTA:policy.yaml", *arguments, *open_options)
        return Delta(layers.read(out), self._key(), said=done.stderr)

    def ogrdelta(self, *arguments: str | Path, status: int | None = 0, **how: Any) -> Outcome:
        """Run the command. See `run`."""
        return self.run(build.COMMAND, *arguments, status=status, **how)

    def run(self, *command: str | Path, status: int | None = 0, **how: Any) -> Outcome:
        """Run a program in the folder. It must exit with `status`, unless that is None.

        Other keywords (`env`, `input`, `user`) go to subprocess.run.
        """
        how = {"cwd": self.folder, "timeout": 300, **how}
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **how)
        assert status in (None, done.returncode), f"{command} exited with {done.returncode}:\n{done.stderr}"
        return Outcome(done.returncode, done.stdout, done.stderr)

    def stored(self) -> bytes | None:
        """The store's bytes, or None if there is no store."""
        return self.store.read_bytes() if self.store.exists() else None

    def stored_values(self) -> str:
        """All values in the store's tables, as one text. In its bytes a value can straddle two pages."""
        with closing(sqlite3.connect(self.store)) as store:
            store.text_factory = bytes
            tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return str([store.execute(f'SELECT * FROM "{name.decode()}"').fetchall() for (name,) in tables])

    def files(self) -> dict[Path, bytes]:
        """Everything in the folder, to show that nothing was created or changed."""
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def _make_room(self, format: str) -> Path:
        for old in self.folder.glob(f"{self.settings['layer']}.*"):
            layers.remove(old)
        return self.folder / f"{self.settings['layer']}.{format}"

    def _key(self) -> list[str]:
        key = self.settings["identity_column"]
        return [key] if isinstance(key, str) else key

    def _read(self, options: Mapping[str, Any], commit: bool) -> Delta:
        with warnings() as said:
            dataset = self.open(**options)
            rows = [layers.row_of(feature) for feature in dataset.GetLayer(0)]
            metadata = dataset.GetMetadata()
            if commit:
                dataset.ExecuteSQL("COMMIT DELTA")
        return Delta(rows, self._key(), metadata, "\n".join(said))


@contextmanager
def warnings() -> Iterator[list[str]]:
    """Collect the warnings that GDAL gives in this thread."""
    said: list[str] = []
    gdal.PushErrorHandler(lambda level, _, text: said.append(text) if level == gdal.CE_Warning else None)
    try:
        yield said
    finally:
        gdal.PopErrorHandler()


def assert_mentions(message: str, *words: object) -> None:
    """Assert that a message holds all of the words, in any letter case."""
    lacking = [word for word in words if str(word).lower() not in message.lower()]
    assert not lacking, f"{lacking} not in: {message}"


def _pairs(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value}" for name, value in options.items()]


def _order(key: Any) -> list[tuple[bool, bool, Any]]:
    parts = key if isinstance(key, tuple) else (key,)
    return [(part is not None, isinstance(part, str), part) for part in parts]


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = _merged(base[key], value)
        else:
            result[key] = value
    return result

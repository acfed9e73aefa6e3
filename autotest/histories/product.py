"""The real programs and the real driver, in a history's folder."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from osgeo import gdal

from histories.deliveries import rows_of
from support.layers import Row
from support.project import warnings

KILLED = -signal.SIGKILL


class Product:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.policy, self.store = folder / "p.yaml", folder / "p.store"
        self.journal = folder / "p.store-journal"
        self.said = ""  # by the last program
        self.tally: Counter[str] = Counter()  # what was tried
        self.others: dict[str, list[Row]] = {}
        self._duration = 0.15

    def note(self, *words: object) -> None:
        with (self.folder / "steps.log").open("a") as log:
            print(*words, file=log)

    def run(self, *command: str, kill: bool = False) -> int:
        """The exit status. With `kill`, that is KILLED unless the program was too quick."""
        began = time.monotonic()
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                if kill:
                    self._wait_for_a_bad_moment(process)
                else:
                    self.said = process.communicate(timeout=600)[0].strip()
                    self._duration = time.monotonic() - began
            finally:
                process.kill()
            if kill:
                self.said = process.communicate()[0].strip()
        status = process.returncode
        self.tally["kills"] += status == KILLED
        self.note("$", *command, "->", status, "\n ", self.said)
        assert status >= 0 or (kill and status == KILLED), f"{command} crashed with {status}"
        return status

    def ogrdelta(self, command: str, *arguments: str, kill: bool = False) -> int:
        return self.run("ogrdelta", command, self.policy.name, *arguments, kill=kill)

    def read(self, *options: str) -> list[Row]:
        """The changes of a delta. A refusal raises RuntimeError."""
        return [row for row in self.rows(*options) if row["delta_kind"] != "unchanged"]

    def rows(self, *options: str) -> list[Row]:
        """Those of the layer `l`. `others` gets those of the other layers."""
        dataset = self._open(*options)
        found = map(dataset.GetLayer, range(dataset.GetLayerCount()))
        self.others = {layer.GetName(): rows_of(layer) for layer in found}
        return self.others.pop("l")

    def changes_schema(self, *flags: str) -> bool:
        assert self.ogrdelta("status", "-json", *flags) == 0, self.said
        return bool(json.loads(self.said.splitlines()[-1]).get("schema_changes"))

    def audit(self, layer: str, column: str) -> list[Any]:
        dataset = self._open("AUDIT=YES", "LAYER=l")
        return [feature[column] for feature in dataset.GetLayerByName(layer)]

    def last_run(self) -> int:
        return max(self.audit("delta_runs", "run_id"), default=0) if self.store.exists() else 0

    def consumers(self) -> dict[str, int]:
        assert self.ogrdelta("consumers", "-json") == 0, self.said
        return {one["name"]: one["run"] for one in json.loads(self.said)["consumers"]}

    def _open(self, *options: str) -> Any:
        with warnings():
            flags = gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR
            return gdal.OpenEx(f"DELTA:{self.policy}", flags, open_options=list(options))

    def _wait_for_a_bad_moment(self, process: "subprocess.Popen[str]") -> None:
        """Either the store's commit, or some time late in a run."""
        at_commit = random.random() < 0.5
        end = time.monotonic() + (5 if at_commit else self._duration * random.uniform(0.5, 1.1))
        while process.poll() is None and time.monotonic() < end and not (at_commit and self.journal.exists()):
            time.sleep(0.0003)
        time.sleep(random.choice([0, 0, 0.001, 0.003]))

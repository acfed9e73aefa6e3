"""Timing commands against each other."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from support import build

PROGRAMS = build.FOLDER / "autotest" / "bench"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    cpu_seconds: float


@dataclass(frozen=True)
class Task:
    """Only the command is timed. `check` gets what it printed, and raises if the result is wrong."""

    command: Command
    check: Callable[[str], None]
    prepare: Callable[[], None] = lambda: None


def run(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(
            f"{' '.join(map(str, command))} ended with {done.returncode}: {done.stderr.strip()}"
        )
    return done.stdout


def once(task: Task) -> Cost:
    task.prepare()
    os.sync()  # or the command's own sync would pay for what was written before it
    with tempfile.NamedTemporaryFile("r") as report:
        printed = run([PROGRAMS / "measure", report.name, *task.command])
        seconds, peak_bytes, cpu_seconds = report.read().split()
    task.check(printed)
    return Cost(float(seconds), int(peak_bytes), float(cpu_seconds))


def race(tasks: Sequence[Task], repeats: int) -> list[Cost]:
    """Each task's median time and highest peak. They take turns, so a busy spell slows them all."""
    rounds = [[once(task) for task in tasks] for _ in range(repeats)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            max(cost.peak_bytes for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def warm(delivery: Path) -> None:
    """Bring a delivery's files into the page cache, so that the first to read them does not pay for it."""
    for path in filter(Path.is_file, delivery.parent.rglob("*")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass

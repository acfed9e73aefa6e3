"""What the store and the target should hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from support.layers import Row

Key = tuple[Any, ...]
Slot = tuple[Key, int]  # a key and a delta_seq
Tables = dict[str, dict[str, str]]  # the other layers of a dataset: a value for each id


class Rules(NamedTuple):
    """What a row was hashed under. A stored row has them as its "rules"."""

    columns: frozenset[str]
    grid: int | None


def view(row: Row, columns: Iterable[str]) -> tuple[Any, ...]:
    return tuple(row.get(name) for name in sorted(columns))


@dataclass(frozen=True)
class State:
    rows: dict[Slot, Row] = field(default_factory=dict)  # as they were last handed on
    newest: dict[Key, float] = field(default_factory=dict)  # the highest rev that a batch has had for a key
    others: Tables = field(default_factory=dict)


@dataclass
class Store:
    now: State = field(default_factory=State)
    before: dict[int, State] = field(default_factory=dict)  # each run
    after: dict[int, State] = field(default_factory=lambda: {0: State()})
    run: int = 0
    reset_run: int = 0  # the last one before the latest reset
    # These are replaced and never changed, so that a backup can share them.
    effective: dict[int, datetime | None] = field(default_factory=dict)  # of each run; None for its commit's
    consumers: dict[str, int] = field(default_factory=dict)
    members: dict[int, list[str]] = field(default_factory=dict)  # the other layers that took part in each run

    @property
    def has_runs(self) -> bool:
        return self.run > self.reset_run


@dataclass
class Target:
    name: str
    table: str
    rows: dict[Slot, Row] = field(default_factory=dict)  # as they were when it was last checked
    used: bool = False
    in_step: bool = False  # with the store's last run
    foreign: bool = False  # its ledger may name the store as it was before a reset
    may_lag: bool = False  # in the columns outside the hash, which neither a catch-up nor a repair compares

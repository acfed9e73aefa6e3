"""One history: a world, the product that tracks it, and the model of what the product should hold."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from histories.companions import Companions
from histories.deliveries import deliver
from histories.holding import Held, spoil
from histories.model import Slot, State, Store, Target
from histories.product import Product
from histories.settings import Settings
from histories.world import World
from support.layers import Row
from support.postgres import Database


class History:
    def __init__(self, seed: int, folder: Path, database: Database) -> None:
        self.random = Random(seed)
        self.extra = Random(-seed)  # for time and consumers, which bear on no other choice
        self.effective = datetime(2020, 1, 1, tzinfo=UTC) if self.extra.random() < 0.7 else None
        self.database, self.schema = database, f"history_{seed}"
        self.settings = Settings.choose(self.random)
        if seed % 7 in (4, 5, 6):
            self.settings.use_match("links" if seed % 7 == 6 else "assign")
        if seed % 3 == 2 and not self.settings.ever_hashes:
            self.settings.mode, self.settings.partition = "history", None
        # Every tenth is large enough for the store's index to grow and merge.
        self.world = World(self.random, self.settings, scale=1 if seed % 10 else 150)
        self.product = Product(folder)
        self.store = Store()
        self.backup: Store | None = None
        self.pruned = 0  # the runs up to this one may have lost their old features
        name = self.random.choice(["t.gpkg", "t.gpkg", "t.sqlite", None, None])
        self.target = Target(str(folder / name), "l") if name else Target(database.ogr, f"{self.schema}.l")
        self.source = ""  # the last delivery, unless that no longer fits the policy
        self.delivered: list[Row] = []
        self.held = Held()
        self.companions = Companions(Random(f"layers {seed}"), folder) if seed % 4 == 1 else None
        self.write_policy()

    def write_policy(self) -> None:
        own = self.settings.policy(self.target.table)
        policy = json.dumps(self.companions.policy(own) if self.companions else own)
        self.product.policy.write_text(policy)
        self.product.note("policy", policy)
        self._prune()

    def deliver(self) -> None:
        self.world.edit()
        if self.companions:
            self.companions.deliver()
        if self.effective:
            self.effective += timedelta(days=self.extra.choice([7, 7, 7, 1, 0, -10]))
        rows = self.world.delivery()
        self.held = spoil(self.random, self.settings, rows)
        self.source, self.delivered = deliver(
            self.world, rows, self.product.folder, self.database, self.schema, bool(self.companions)
        )
        self.product.note("delivery", self.source, len(self.delivered), "rows", self.held)

    @property
    def tracked(self) -> list[str]:
        """The layers that the policy has beside `l`."""
        return self.companions.tracked if self.companions else []

    def slot_of(self, row: Row) -> Slot:
        return self.settings.key_of(row), row.get("delta_seq") or 0

    def add_run(self, run: int, state: State, effective: datetime | None, members: list[str]) -> None:
        """The number is the product's, as an abandoned apply uses one up."""
        store = self.store
        store.before[run] = store.now
        store.effective = store.effective | {run: effective}
        store.members = store.members | {run: members}
        store.run, store.now, store.after[run] = run, state, state
        self.target.in_step = False
        self._prune()

    def _prune(self) -> None:
        if self.settings.history:
            self.pruned = max(self.pruned, self.store.run - self.settings.history)

"""The supplier's layer, which is edited at random, and the rows that a delivery takes from it."""

from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from histories.settings import Settings
from support.layers import Row

VALUES: dict[str, list[Any]] = {
    "a": [None, "x", "X", "é", "it's", "a,b", "7", "007"],
    "b": [None, 0, 1, 2, -5, 70000],
    "c": [None, 0.5, 1.25, -3.75, 1234.5],
    "d": [None, "p", "q", "r"],
    "part": [None, "n", "s", "w"],
    "g": [None, *((x, side) for x in (0, 20, 40) for side in (5, 6, 7))],  # squares
}
YESTERDAY = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)


class World:
    """An edited row remembers what it was, as its "older"."""

    def __init__(self, random: Random, settings: Settings, scale: int) -> None:
        self.random, self.settings, self.scale = random, settings, scale
        self.prefix = "P-" if settings.match == "assign" else random.choice(["", "P-"])  # of the ids
        self.rows: list[Row] = []
        self.deliveries = 0
        self._clock = -100 * 86400  # in seconds; the first rows are older than any window
        for _ in range(12):
            self._insert()
        self._clock = 0

    def edit(self) -> None:
        random = self.random
        for _ in range(random.choice([0, 1, 2, 4, 8]) * random.choice([1, self.scale])):
            dice = random.random()
            if dice < 0.3 or len(self.rows) < 3:
                self._insert()
            elif dice < 0.5:
                self.rows.pop(random.randrange(len(self.rows)))
            else:
                row, column = random.choice(self.rows), random.choice(list(VALUES))
                row["older"] = {name: value for name, value in row.items() if name != "older"}
                row[column] = random.choice(VALUES[column])
                self._touch(row)

    def delivery(self) -> list[Row]:
        """Copies of all rows, or of a batch of them, with the number of the delivery as their "stamp"."""
        random, settings, rows = self.random, self.settings, self.rows
        deduplicates = settings.duplicates == "deduplicate"
        if not settings.complete and settings.incremental == "full":
            keys = dict.fromkeys(map(settings.key_of, rows))
            chosen = {key for key in keys if random.random() < 0.6}
            rows = [row for row in rows if settings.key_of(row) in chosen] or rows
            if deduplicates:  # some arrive late
                rows = [row.get("older", row) if random.random() < 0.2 else row for row in rows]
        if deduplicates:
            rows = rows + [row["older"] for row in rows if "older" in row and random.random() < 0.4]
        self.deliveries += 1
        return random.sample([dict(row, stamp=self.deliveries, u=1) for row in rows], len(rows))

    def _touch(self, row: Row) -> None:
        self._clock += 1
        row["rev"] = self._clock + 10_000_000
        row["ts"] = (YESTERDAY + timedelta(seconds=self._clock)).strftime("%Y-%m-%dT%H:%M:%SZ")

    def _insert(self) -> None:
        random, key_of = self.random, self.settings.key_of
        pairs = self.settings.duplicates == "pair" or self.settings.match == "assign"
        row = {name: random.choice(values) for name, values in VALUES.items()}
        row["id"] = f"{self.prefix}{random.randrange((6 if pairs else 20) * self.scale)}"
        row["zone"] = random.choice([None, "z", "y"])
        if pairs and self.rows and random.random() < 0.3:
            row = dict(random.choice(self.rows))
        if pairs or key_of(row) not in map(key_of, self.rows):
            self._touch(row)
            self.rows.append(row)

"""What a delivery holds back: rows that the supplier spoilt, and changes that the user selects."""

from dataclasses import dataclass, field
from random import Random

from histories.model import Key, view
from histories.settings import Settings
from support.layers import Row

# The conditions of HOLD: a field and its value.
CONDITIONS = [("delta_kind", "deleted"), ("delta_kind", "inserted"), ("delta_kind", "updated"), ("part", "n")]


@dataclass
class Held:
    keys: set[Key] = field(default_factory=set)  # of the bad rows
    strays: list[Row] = field(default_factory=list)  # bad rows as they were before they lost or shared a key
    condition: tuple[str, str] | None = None

    @property
    def hold(self) -> list[str]:
        """The value of HOLD, if there is one."""
        return ["l: {} = '{}'".format(*self.condition)] if self.condition else []

    def selects(self, row: Row) -> bool:
        return self.condition is not None and row.get(self.condition[0]) == self.condition[1]

    def may_spare(self, settings: Settings, stored: Row) -> bool:
        """Whether a bad row has so much in common with a stored one that this may stay."""
        if stored["rules"] != settings.rules:
            return bool(self.strays)
        return any(
            view(stray, settings.hashed) == view(stored, settings.hashed)
            or any(stray[name] is not None and stray[name] == stored.get(name) for name in settings.hashed)
            for stray in self.strays
        )

    def must_spare(self, settings: Settings, stored: Row) -> bool:
        return stored["rules"] == settings.rules and any(
            view(stray, {*settings.key, *settings.hashed}) == view(stored, {*settings.key, *settings.hashed})
            for stray in self.strays
        )


def spoil(random: Random, settings: Settings, rows: list[Row]) -> Held:
    """Now and then alters some of a delivery's rows, and chooses a condition."""
    held = Held()
    # A batch's newest rev counts as seen although it is held, which the model does not follow.
    if not settings.complete and settings.duplicates == "deduplicate":
        return held
    if random.random() < 0.2:
        held.condition = random.choice(CONDITIONS)
    if not settings.holds_bad_rows or random.random() < 0.6:
        return held
    for row in random.sample(rows, min(len(rows) // 2, random.choice([1, 3]))):
        fault = random.choice(["value", "no key", "repeated key"])
        if fault == "value" and "b" in settings.hashed:
            row["b"] = "many"
            held.keys.add(settings.key_of(row))
        elif fault == "no key" and settings.duplicates == "error":
            held.strays.append(dict(row))
            row.update(dict.fromkeys(settings.key))
        elif fault == "repeated key" and settings.duplicates == "error":
            held.strays.append(dict(row))
            rows.append(dict(row))
            held.keys.add(settings.key_of(row))
    held.strays += [dict(row) for row in rows if row["b"] == "many" and None in settings.key_of(row)]
    return held

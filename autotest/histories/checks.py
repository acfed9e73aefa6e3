"""What must hold of the pending delta, the store and the target."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from osgeo import ogr

from histories.companions import check_changes, table_of
from histories.deliveries import rows_of
from histories.events import check_events
from histories.history import History
from histories.model import Key, Slot, State, view
from histories.versions import check_versions
from support.layers import Row


def check_pending(history: History) -> tuple[bool, State]:
    """Whether the delta has a change, and the state that committing it must give."""
    settings, before, held = history.settings, history.store.now, history.held
    options = f"SOURCE={history.source}", "ACCEPT=YES"
    delta = history.product.read(*options)
    others = dict(before.others)
    if history.companions:
        others |= {name: history.companions.delivered[name] for name in history.tracked}
        check_changes("the pending delta", history.product.others, before.others, others)
    history.product.note("pending", [(row["delta_kind"], history.slot_of(row)) for row in delta])
    assert len(set(map(history.slot_of, delta))) == len(delta), "a row is twice in the delta"
    if history.random.random() < 0.3:
        forced = history.product.read(*options, "FORCE=YES")
        assert _changes(history, forced) == _changes(history, delta), f"FORCE gives another delta: {forced}"

    after = _after(history, delta)
    if settings.match:
        _check_matching(history, delta, after)
    delivered, newest = _rows_that_count(history, after)
    was, now, emitted = (_by_key(history, rows) for rows in (before.rows.values(), after.values(), delta))
    for key in {*delivered, *was, *now}:
        if key in held.keys or all(part is None for part in key) and settings.duplicates == "error":
            assert not emitted[key], f"{key} has a bad row, and is not held"
        elif key not in delivered and was[key] and not emitted[key] and held.may_spare(settings, was[key][0]):
            history.product.tally["spared"] += 1
        elif key not in delivered and was[key] and held.must_spare(settings, was[key][0]):
            raise AssertionError(f"{key} is deleted, although a bad row plainly is it")
        elif key in delivered or settings.complete:
            _check_key(history, was[key], now[key], delivered.get(key, []), len(emitted[key]))
        else:
            assert not emitted[key], f"false change of {key}, which is not in the batch"
    for condition in held.hold:
        left = history.product.read(*options, f"HOLD={condition}")
        delta = [row for row in delta if not held.selects(row)]
        assert _changes(history, left) == _changes(history, delta), f"HOLD={condition} leaves {left}"
        history.product.tally["holds"] += 1
    changed = bool(delta) or others != before.others
    if history.companions and not changed:
        changed = history.product.changes_schema("-source", history.source, "-accept")
    return changed, State(_after(history, delta), newest, others)


def _after(history: History, delta: list[Row]) -> dict[Slot, Row]:
    after = dict(history.store.now.rows)
    for row in delta:
        slot = history.slot_of(row)
        _check_kind(history, row, after.pop(slot, None))
        if row["delta_kind"] != "deleted":
            after[slot] = dict(row, rules=history.settings.rules)
    return after


def check_store(history: History) -> None:
    store = history.store
    if not store.has_runs:
        return
    ids = sorted(history.product.audit("delta_hashes", "stable_id"))
    wanted = sorted("|".join(part or "" for part in key) for key, _ in store.now.rows)
    assert ids == wanted, f"delta_hashes has {ids}, not {wanted}"
    _check_replay(history, "SINCE=0", None, store.run)
    runs = [run for run in store.after if run > store.reset_run and run >= min(history.pruned, store.run)]
    run = history.random.choice(runs[-8:])
    _check_replay(history, f"SINCE={run}", run, store.run)
    until = history.extra.choice([later for later in runs if later >= run])
    _check_replay(history, f"SINCE={run} UNTIL={until}", run, until)
    _check_replay(history, f"RUN={run}", max(earlier for earlier in store.after if earlier < run), run)


def check_target(history: History) -> None:
    target, wanted = history.target, history.store.now.rows
    dataset = ogr.Open(target.name)
    rows = [row for row in rows_of(dataset.GetLayerByName(target.table)) if not row.get("retired_at")]
    for name in set(history.tracked) & set(history.store.members.get(history.store.run, [])):
        other = table_of(rows_of(dataset.GetLayerByName(target.table[:-1] + name)))
        assert other == history.store.now.others.get(name, {}), f"the target has {other} in {name}"
    del dataset
    if history.settings.mode == "history":
        check_versions(history, rows)
        rows = [row for row in rows if not row["valid_to"]]
    found = {history.slot_of(row): row for row in rows}
    assert len(found) == len(rows), "the target has a row twice"
    # A catch-up is a net change, which leaves out a row that changed and changed back.
    for slot in target.rows.keys() & wanted.keys():
        old, new = target.rows[slot], wanted[slot]
        columns = {"rules", *new["rules"].columns}
        target.may_lag |= view(old, columns) == view(new, columns) and old.get("stamp") != new.get("stamp")
    target.rows = wanted
    check_rows(history, "the target", found, wanted, unhashed=not target.may_lag)
    if history.random.random() < 0.3 and wanted:
        assert history.product.ogrdelta("verify", "-target", target.name) == 0, history.product.said
    target.in_step = target.used = True
    history.product.tally["targets"] += 1


def _changes(history: History, delta: list[Row]) -> dict[Slot, object]:
    return {history.slot_of(row): view(row, {"delta_kind", *history.settings.hashed}) for row in delta}


def _by_key(history: History, rows: Iterable[Row]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[history.settings.key_of(row)].append(row)
    return groups


def _rows_that_count(
    history: History, after: dict[Slot, Row]
) -> tuple[dict[Key, list[Row]], dict[Key, float]]:
    """The delivered rows that `deduplicate` leaves, and each key's highest rev afterwards."""
    if history.settings.match == "assign":  # _check_matching has shown them to be the delivered ones
        return _by_key(history, after.values()), {}
    groups, newest = _by_key(history, history.delivered), history.store.now.newest
    if history.settings.duplicates != "deduplicate":
        return groups, newest
    winners = {key: max(rows, key=lambda row: row["rev"]) for key, rows in groups.items()}
    if not history.settings.complete:
        winners = {key: row for key, row in winners.items() if row["rev"] >= newest.get(key, 0)}
        newest = newest | {key: row["rev"] for key, row in winners.items()}
    return {key: [row] for key, row in winners.items()}, newest


def _check_matching(history: History, delta: list[Row], after: dict[Slot, Row]) -> None:
    """Parents were live. Under `assign` the delivery is rebuilt, by new ids and no row that is the same."""
    settings, before = history.settings, history.store.now.rows
    live = {"|".join(part or "" for part in key) for key, _ in before}
    for row in delta:
        assert live >= set(filter(None, (row["delta_parents"] or "").split(","))), f"unknown parents: {row}"
        history.product.tally["links"] += bool(row["delta_parents"])
    if settings.match == "links":
        return
    had, has, wanted, changed = (
        Counter(view(row, settings.hashed) for row in rows)
        for rows in (
            before.values(),
            after.values(),
            history.delivered,
            [row for row in delta if row["delta_kind"] != "deleted"],
        )
    )
    assert has == wanted, f"lost change: {has - wanted} is stored, but {wanted - has} was delivered"
    if all(row["rules"] == settings.rules for row in before.values()):
        assert changed == wanted - had, f"false change: {changed - (wanted - had)}"
    given = {slot for state in history.store.after.values() for slot in state.rows}
    assert given.isdisjoint(after.keys() - before.keys()), "an id is given again"


def _check_kind(history: History, row: Row, stored: Row | None) -> None:
    settings, kind = history.settings, row["delta_kind"]
    about = f"{row}, stored as {stored}"
    assert (stored is None) == (kind == "inserted"), f"wrong kind: {about}"
    if stored is None:
        return
    columns = stored["rules"].columns
    if kind == "deleted" and not settings.ever_hashes:
        assert view(row, columns) == view(stored, columns), f"wrong values of a deleted row: {about}"
    if kind == "updated":
        assert view(row, settings.hashed) != view(stored, settings.hashed), f"false change: {about}"
    if kind == "rehashed":
        # Without the feature, a geometry on another grid cannot be compared.
        common = (settings.hashed & columns) - ({"g"} if settings.ever_hashes else set())
        assert stored["rules"] != settings.rules, f"false rehash: {about}"
        assert view(row, common) == view(stored, common), f"an update passed as a rehash: {about}"


def _check_key(history: History, was: list[Row], now: list[Row], delivered: list[Row], changes: int) -> None:
    """The stored rows of one key become the delivered ones, by as few changes as can be."""
    settings = history.settings
    had, has, wanted = (Counter(view(row, settings.hashed) for row in rows) for rows in (was, now, delivered))
    lost = f"lost change: {now} is stored, but {delivered} was delivered"
    if not settings.complete and len(was) > len(delivered):  # a batch deletes nothing
        assert len(now) == len(was) and not wanted - has, lost
        return
    assert has == wanted, lost
    assert all(row["rules"] == settings.rules for row in now), f"not rehashed: {now}"
    if all(row["rules"] == settings.rules for row in was):
        least = max((had - wanted).total(), (wanted - had).total())
        assert changes == least, f"false change: {changes} lead from {was} to {now}"


def check_rows(
    history: History, what: str, found: dict[Slot, Row], wanted: dict[Slot, Row], unhashed: bool
) -> None:
    assert found.keys() == wanted.keys(), f"{what} lacks or adds {found.keys() ^ wanted.keys()}"
    more = {"stamp"} if unhashed and not history.settings.ever_hashes else set()
    for slot, row in wanted.items():
        columns = row["rules"].columns | more
        assert view(found[slot], columns) == view(row, columns), f"{what} has {found[slot]}, not {row}"


def _check_replay(history: History, option: str, base: int | None, end: int) -> None:
    try:
        delta = history.product.read(*option.split())
    except RuntimeError as refusal:
        history.product.note(option, "is refused:", refusal)
        if history.settings.ever_hashes or (base is not None and base < history.pruned):
            return
        raise
    if history.product.tally["replays"] % 8 == 7:
        check_events(history, option, delta)
    check_delta(history, option, delta, base, end)


def check_delta(history: History, option: str, delta: list[Row], base: int | None, end: int) -> None:
    """The delta leads from the rows after the run `base`, or from none, to those after `end`."""
    store = history.store
    rows = {} if base is None or base == store.reset_run else dict(store.after[base].rows)
    wanted = store.after[end].rows
    before = {} if base is None or base == store.reset_run else store.after[base].others
    check_changes(option, history.product.others, before, store.after[end].others)
    for row in delta:
        slot, kind = history.slot_of(row), row["delta_kind"]
        old = rows.pop(slot, None)
        assert (old is None) == (kind == "inserted"), f"{option} has the wrong kind: {row}"
        if old and kind == "updated" and slot in wanted and old["rules"] == wanted[slot]["rules"]:
            columns = old["rules"].columns
            assert view(old, columns) != view(row, columns), f"{option} has a false change: {row}"
        if kind != "deleted":
            rows[slot] = row
    # A net change leaves out a row that changed and changed back.
    check_rows(history, option, rows, wanted, unhashed=option.startswith("RUN"))
    history.product.tally["replays"] += 1

"""What must hold of the store's past and of its consumers."""

from datetime import datetime

from histories.checks import check_delta, check_rows
from histories.companions import check_changes
from histories.history import History
from histories.model import Slot
from histories.product import KILLED
from support.layers import Row


def check_past(history: History, every_run: bool = False) -> None:
    """AS_OF of the last run and of one more, or of all; and HISTORY at each run."""
    store, product = history.store, history.product
    if not store.has_runs:
        return
    times = _times(history)
    for run in times if every_run else {store.run, history.extra.choice(list(times))}:
        holds = max(later for later in times if times[later] == times[run])
        option, wanted = history.extra.choice([(run, run), (times[run].isoformat(), holds)])
        rows = _read(history, wanted < history.pruned, f"AS_OF={option}")
        if rows is not None:
            _check_layer(history, f"AS_OF={option}", rows, wanted)
            others = {name: store.after[wanted].others.get(name, {}) for name in store.members[wanted]}
            assert product.others.keys() == others.keys(), f"AS_OF={option} has {list(product.others)}"
            check_changes(f"AS_OF={option}", product.others, {}, others)
    _check_versions(history, times)


def consume(history: History) -> None:
    """A consumer looks at what it lacks, and mostly commits that in one of the ways. Some are killed."""
    random, product, store = history.extra, history.product, history.store
    name = random.choice(["map", "search"])
    position = store.consumers.get(name)
    if not store.has_runs:
        return
    if position and (position <= store.reset_run or random.random() < 0.05):
        assert position > store.reset_run or product.ogrdelta("commit", "-consumer", name) == 1, product.said
        assert product.ogrdelta("consumers", "-drop", name) == 0, product.said
        store.consumers = {other: run for other, run in store.consumers.items() if other != name}
        return
    delta = _read(history, False, f"CONSUMER={name}")
    if delta is None:
        return
    check_delta(history, f"CONSUMER={name}", delta, position, store.run)
    product.tally["consumed"] += 1
    (product.folder / "out.gpkg").unlink(missing_ok=True)
    policy, flag = product.policy.name, ["-consumer", name]
    commands = [
        ["ogr2ogr", "out.gpkg", f"DELTA:{policy}", "-oo", f"CONSUMER={name}"],
        ["ogrdelta", "filter", policy, "out.gpkg", *flag],
        ["ogrdelta", "commit", policy, *flag],
    ]
    status = product.run(*random.choice(commands), kill=random.random() < 0.2)
    assert status in (0, KILLED), product.said
    found = product.consumers()
    if status == 0 or found != store.consumers:
        store.consumers = store.consumers | {name: store.run}
    assert found == store.consumers, f"the consumers are {found}, not {store.consumers}"
    assert product.last_run() == store.run, "a consumer made a run"


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("/", "-"))


def _times(history: History) -> dict[int, datetime]:
    """From when each run holds. One that goes back in time overrides those before it."""
    product, effective = history.product, history.store.effective
    runs = zip(product.audit("delta_runs", "run_id"), product.audit("delta_runs", "applied_at"), strict=True)
    own = {run: effective[run] or _moment(applied) for run, applied in runs}
    return {run: min(time for later, time in own.items() if later >= run) for run in own}


def _read(history: History, may_be_pruned: bool, *options: str) -> list[Row] | None:
    try:
        return history.product.read(*options)
    except RuntimeError as refusal:
        history.product.note(*options, "is refused:", refusal)
        if history.settings.ever_hashes or (may_be_pruned and "pruned" in str(refusal)):
            return None
        raise


def _check_layer(history: History, what: str, rows: list[Row], run: int) -> None:
    found: dict[Slot, Row] = {history.slot_of(row): row for row in rows}
    assert len(found) == len(rows), f"{what} has a row twice"
    check_rows(history, what, found, history.store.after[run].rows, unhashed=True)
    history.product.tally["past layers"] += 1


def _check_versions(history: History, times: dict[int, datetime]) -> None:
    versions, first = _read(history, history.pruned > 0, "HISTORY=YES"), 0
    if versions is None:
        versions, first = _read(history, False, "HISTORY=YES", "ACCEPT=YES"), history.pruned
    if versions is None:
        return
    spans = [
        (_moment(row["valid_from"]), row["valid_to"] and _moment(row["valid_to"]), row) for row in versions
    ]
    for start, end, row in spans:
        assert start == times[row["run_id"]] and start <= (end or start), f"HISTORY has a wrong span: {row}"
    for time, run in {time: run for run, time in times.items()}.items():
        if run >= first:
            rows = [row for start, end, row in spans if start <= time and (not end or time < end)]
            _check_layer(history, f"HISTORY at run {run}", rows, run)

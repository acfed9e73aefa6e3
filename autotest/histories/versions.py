"""What must hold of a target under `apply.mode: history`."""

from collections import Counter, defaultdict
from itertools import pairwise

from histories.history import History
from histories.model import view
from support.layers import Row


def check_versions(history: History, rows: list[Row]) -> None:
    """No spans of a key overlap, and the versions that the store still has are those of HISTORY=YES."""
    spans = defaultdict(list)
    for row in rows:
        spans[history.slot_of(row)].append((row["valid_from"], row["valid_to"] or "open"))
    for slot, own in spans.items():
        assert all(a[1] <= b[0] for a, b in pairwise(sorted(own))), f"the spans of {slot} overlap: {own}"
    store = history.store
    if not store.has_runs:
        return
    stored = [
        row for row in history.product.rows("HISTORY=YES", "ACCEPT=YES") if row["run_id"] > store.reset_run
    ]
    # The table may also have versions from before a reset, of runs that never reached the store.
    start = min((row["valid_from"] for row in stored), default="open")
    columns = {
        *history.settings.key,
        "delta_seq",
        "valid_from",
        "valid_to",
        "run_id",
        *history.settings.hashed,
    }
    found, wanted = (
        Counter(
            view(row, columns)
            for row in side
            if row["run_id"] > max(store.reset_run, history.pruned) and (row["valid_to"] or "open") > start
        )
        for side in (rows, stored)
    )
    assert found == wanted, f"the table lacks the versions {wanted - found}, and adds {found - wanted}"
    history.product.tally["history tables"] += 1

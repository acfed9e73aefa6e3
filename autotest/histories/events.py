"""What must hold of `ogrdelta events`."""

import json
from typing import Any

from histories.history import History
from support.layers import Row

OPERATIONS = {"inserted": "c", "updated": "u", "rehashed": "u", "deleted": "d"}


def check_events(history: History, option: str, delta: list[Row]) -> None:
    """For options such as "SINCE=2 UNTIL=3", they are the rows of the driver's `delta`, in its order."""
    flags = [f"-{one.lower()}" for one in option.split()]
    product = history.product
    assert product.ogrdelta("events", "-layer", "l", *flags) == 0, product.said
    events = [json.loads(line) for line in product.said.splitlines() if line.startswith("{")]
    found = [(event["op"], _id_of(event), event["source"].get("delta_seq")) for event in events]
    wanted = [(OPERATIONS[row["delta_kind"]], str(row["id"]), row.get("delta_seq")) for row in delta]
    assert found == wanted, f"the events of {option} are {found}, not {wanted}"
    product.tally["events"] += 1


def _id_of(event: dict[str, Any]) -> str:
    row = event["before" if event["op"] == "d" else "after"]
    return next(str(value) for name, value in row.items() if name.lower() == "id")

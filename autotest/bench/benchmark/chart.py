"""Draws those rows of the benchmark's tables that are in plain reads: chart.py SVG <TABLE"""

import importlib
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

WIDEST = 1.5  # plain reads; a longer bar runs off the chart
OURS, PEERS = "#2f6fab", "#b4b9bf"


class Bar(NamedTuple):
    work: str
    reads: float
    target: float | None
    remark: str
    colour: str


def bars(lines: Iterable[str]) -> Iterator[Bar]:
    for line in lines:
        cells = [cell.strip() for cell in line.replace("`", "").split("|")[1:-1]]
        if len(cells) == 8 and cells[3].endswith(" plain reads"):
            work, _, _, result, target, _, _, verdict = cells
            is_peer, at_most = work.startswith("Peer: "), float(target.split()[1]) if target else None
            remark, colour = (verdict, PEERS) if is_peer else ("", OURS)
            yield Bar(work.removeprefix("Peer: "), float(result.split()[0]), at_most, remark, colour)


def draw(shown: list[Bar], path: str) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ogrdelta", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(8, 0.9 + 0.26 * len(shown)), layout="constrained")
    for place, bar in enumerate(shown):
        axes.barh(place, min(bar.reads, WIDEST), 0.65, color=bar.colour)
        text = f" {bar.reads:g}{', ' if bar.remark else ''}{bar.remark} "
        end = min(max(bar.reads, bar.target or 0), WIDEST)
        axes.text(end, place, text, va="center", ha="right" if bar.remark and end > 1 else "left")
        if bar.target:
            axes.vlines(bar.target, place - 0.45, place + 0.45, color="black")
    axes.set_yticks(range(len(shown)), [bar.work for bar in shown])
    axes.set(xlim=(0, WIDEST), ylim=(len(shown) - 0.5, -0.5))
    axes.set_xlabel("Time, in plain reads of the same source. A black line is a target.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


if __name__ == "__main__":
    found = list(bars(sys.stdin)) if len(sys.argv) == 2 else []
    if not found:
        sys.exit("usage: scripts/bench --chart SVG <TABLE, where the table has rows in plain reads")
    draw(found, sys.argv[1])

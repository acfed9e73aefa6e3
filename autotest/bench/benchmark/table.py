"""The results as a Markdown table."""

from dataclasses import dataclass

from benchmark.timing import Cost

HEADER = (
    "| Work | Measured | Against | Result | Target | Peak memory | Memory target | Verdict |\n"
    "|---|--:|--:|---|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    against: str
    ratio: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    peak_bytes: int | None = None
    features: int | None = None  # held to the memory target; a peer has none
    bytes_each: int = 64
    most_bytes: int | None = None  # a memory target of its own
    false_changes: int | None = None  # of a peer, on a re-export

    @property
    def memory_limit(self) -> int | None:
        return self.most_bytes if self.features is None else 150_000_000 + self.bytes_each * self.features

    @property
    def verdict(self) -> str:
        if self.false_changes is not None:
            return f"{self.false_changes:,} false changes"
        targets = {}
        if self.at_most is not None:
            targets["ratio"] = self.ratio <= self.at_most
        if self.at_least is not None:
            targets["ratio"] = self.ratio >= self.at_least
        if self.memory_limit and self.peak_bytes:
            targets["memory"] = self.peak_bytes <= self.memory_limit
        missed = [name for name, met in targets.items() if not met]
        if missed:
            return f"**missed** ({', '.join(missed)})"
        return "met" if "ratio" in targets else "memory met" if targets else ""

    def __str__(self) -> str:
        target = f"≤ {self.at_most:g}" if self.at_most else f"≥ {self.at_least:g}" if self.at_least else ""
        result, memory = f"{self.ratio:.2f} {self.unit}", map(megabytes, [self.peak_bytes, self.memory_limit])
        return line(self.work, self.measured, self.against, result, target, *memory, self.verdict)


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def megabytes(size: int | None) -> str:
    return "" if size is None else f"{size / 1e6:,.0f} MB"


def timed(
    work: str,
    cost: Cost,
    base: Cost,
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    features: int | None = None,
    bytes_each: int = 64,
) -> Row:
    """With `at_least`, the result is how many times faster the work is; otherwise how many times slower."""
    ratio = base.seconds / cost.seconds if at_least else cost.seconds / base.seconds
    measured, against = (f"{run.seconds:.2f} s, CPU {run.cpu_seconds:.2f}" for run in (cost, base))
    return Row(work, measured, against, ratio, unit, at_most, at_least, cost.peak_bytes, features, bytes_each)


def failure(job: str) -> str:
    return line(job, *[""] * 6, "**failed**")

"""Awkward values for seeded tests. Each maker gives a value, and that value after the least edit that counts.

old, new = awkward.whole(20, 38)(random.Random(1))     # 20 to 38 digits, of which the last differs
"""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import Any

Pair = tuple[Any, Any]
Maker = Callable[[Random], Pair]


def between(low: int, high: int) -> Maker:
    """Whole numbers, often at the ends of the range."""

    def make(random: Random) -> Pair:
        number = random.choice([low, high - 1, random.randrange(low, high), random.randrange(low, high)])
        return number, number + 1

    return make


def whole(fewest: int, most: int) -> Maker:
    """Whole numbers of that many digits, with either sign."""

    def make(random: Random) -> Pair:
        digits = random.randint(fewest, most)
        number = random.randrange(10 ** (digits - 1), 10**digits - 1)
        sign = random.choice([1, -1])
        return sign * number, sign * (number + 1)

    return make


def fraction(decimals: int) -> Maker:
    """Decimals of the 14 digits that are compared."""

    def make(random: Random) -> Pair:
        old, new = whole(14, 14)(random)
        return Decimal(old).scaleb(-decimals), Decimal(new).scaleb(-decimals)

    return make


def text(random: Random) -> Pair:
    """Text, much of which looks like something else."""
    stem = random.choice(["00", "1.1", "1e", "12-03-0", "2026-01-1", 'a,"b"\\', "{", "NULL", " ü€", "9" * 25])
    digit = random.randrange(9)
    return f"{stem}{digit}", f"{stem}{digit + 1}"


def binary(random: Random) -> Pair:
    start = random.randbytes(random.randrange(5))
    return start + b"\0", start + b"\1"


def day(random: Random) -> Pair:
    old = date.min + timedelta(days=random.randrange(3_650_000))
    return old, old + timedelta(days=1)


def instant(random: Random) -> Pair:
    """Times with microseconds, before and after 1970. They are compared to the millisecond."""
    micros = random.randrange(998) * 1000 + random.randrange(490)
    old = datetime(1800, 1, 1) + timedelta(seconds=random.randrange(10**10), microseconds=micros)
    return old, old + timedelta(milliseconds=1)


def time_of_day(random: Random) -> tuple[time, time]:
    old, new = instant(random)
    return old.time(), new.time()


def pairs(*choices: Pair) -> Maker:
    """One of these, in either direction."""

    def make(random: Random) -> Pair:
        old, new = random.choice(choices)
        return random.choice([(old, new), (new, old)])

    return make


def either(*makers: Maker) -> Maker:
    return lambda random: random.choice(makers)(random)


def converted(maker: Maker, convert: Callable[[Any], Any]) -> Maker:
    def make(random: Random) -> Pair:
        old, new = maker(random)
        return convert(old), convert(new)

    return make


def list_of(maker: Maker, blank: Any) -> Maker:
    """Lists in which an item is edited, or a null becomes `blank`, such as 0."""

    def make(random: Random) -> Pair:
        start = [maker(random)[0] for _ in range(random.randrange(3))]
        old, new = random.choice([maker(random), (None, blank)])
        return random.choice([([*start, old], [*start, new]), (None, []), (start, [*start, None])])

    return make

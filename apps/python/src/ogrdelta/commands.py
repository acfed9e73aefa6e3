"""What the commands do. Keyword arguments are the library's options, in lower case."""

import os
from ctypes import c_char_p, c_void_p
from typing import Any

from ogrdelta import library
from ogrdelta.delta import Delta
from ogrdelta.items import options_of, outcome
from ogrdelta.library import Progress, encode, reporting

Name = str | os.PathLike[str]

_SURVEY_FLAGS = {"key": "IDENTITY", "layer": "SOURCE_LAYER"}


def _find(function: str, progress: Progress | None, *arguments: object) -> Delta:
    handle = c_void_p()
    with reporting(progress) as report:
        library.load().check(function, *arguments, report, None, handle)
        return Delta(handle)


def open(policy: Name, /, *, progress: Progress | None = None, **options: object) -> Delta:
    """The pending delta, or with `run`, `since` and the like, one from the store. It writes nothing."""
    return _find("open", progress, encode(policy), options_of(options))


def diff(old: Name, new: Name, *, progress: Progress | None = None, **options: object) -> Delta:
    """The delta from one dataset to another, with no policy and no store. It cannot be committed."""
    return _find("compare", progress, encode(old), encode(new), options_of(options, **_SURVEY_FLAGS))


def init(
    source: Name, newer: Name | None = None, *, progress: Progress | None = None, **options: object
) -> str:
    """A commented policy, as text. `policy` says where it will be saved, so that its paths are relative."""
    loaded, text = library.load(), c_char_p()
    names = encode(source), None if newer is None else encode(newer)
    try:
        with reporting(progress) as report:
            loaded.check("suggest_policy", *names, options_of(options, **_SURVEY_FLAGS), report, None, text)
        return os.fsdecode(text.value or b"")
    finally:
        loaded.c.ogrdelta_free(text)


def apply(policy: Name, *, progress: Progress | None = None, **options: object) -> dict[str, Any]:
    """Bring the target up to date, and then commit. The result is named as in `apply -json`."""
    listed = options_of(options, delta="DELTA_FILE", catch_up="CATCH_UP_ONLY")
    with outcome() as (items, members), reporting(progress) as report:
        library.load().check("apply", encode(policy), listed, report, None, items)
    return {"run": None, **members}

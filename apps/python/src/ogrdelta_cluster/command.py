"""What `ogrdelta cluster` runs, once it has checked the flags."""

import argparse
import json
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from ogrdelta_cluster import library
from ogrdelta_cluster.library import DeltaError, Status
from ogrdelta_cluster.output import Output, choose_driver, reserve, summary_of
from ogrdelta_cluster.stages import Leader

if TYPE_CHECKING:
    from ogrdelta_cluster.engine import Outcome

EXIT_STATUS = {Status.USAGE: 2, Status.REFUSED: 3}


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ogrdelta cluster", allow_abbrev=False)
    parser.add_argument("policy")
    for name in "scheduler", "workers", "output", "f":
        parser.add_argument(f"--{name}")
    for name in "overwrite", "dry-run", "json", "quiet":
        parser.add_argument(f"--{name}", action="store_true")
    for name in "option", "config":
        parser.add_argument(f"--{name}", action="append", default=[], metavar="NAME=value")
    return parser.parse_args(words)


def _check(call: argparse.Namespace) -> None:
    if call.workers is not None and call.scheduler is not None:
        raise DeltaError(Status.USAGE, "-workers is for the local cluster, so it does not go with -scheduler")
    if call.workers is not None and not (call.workers.isdecimal() and int(call.workers) > 0):
        raise DeltaError(Status.USAGE, f"-workers {call.workers}: it must be a number from 1")
    if call.output == "" or call.scheduler == "":
        raise DeltaError(Status.USAGE, f"-{'output' if call.output == '' else 'scheduler'} needs a value")
    if call.output is None and (call.f or call.overwrite):
        raise DeltaError(Status.USAGE, f"{'-f' if call.f else '-overwrite'} needs -output DIR")


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"ogrdelta: warning: {library.load().redact(warning)}", file=sys.stderr)


def _show_progress(stage: str, done: int, total: int) -> None:
    line = f"{stage}: {done} of {total} shards" if done < total else ""
    print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)


def _lead(call: argparse.Namespace, leader: Leader, output: Output | None) -> "Outcome":
    """Dask takes seconds to load, so it is loaded only once the policy and the delivery have opened."""
    try:
        from ogrdelta_cluster import engine
    except ImportError as error:
        remedy = "Install it with `pip install 'dask[array,distributed]'`"
        raise DeltaError(Status.FAILED, f"cluster needs Dask ({error}). {remedy}") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    progress = _show_progress if sys.stderr.isatty() and not call.quiet else lambda *_: None
    outcome = None
    try:
        with engine.connect(call.scheduler, call.workers and int(call.workers)) as client:
            outcome = engine.run(client, leader, output, dry_run=call.dry_run, progress=progress)
    except (Exception, KeyboardInterrupt):
        if outcome is None:  # else only closing the cluster failed
            raise
    finally:
        progress("", 0, 0)
    return outcome


def _work(call: argparse.Namespace) -> "Outcome":
    _check(call)
    for setting in call.config:
        library.load().c.CPLSetConfigOption(*os.fsencode(setting).split(b"=", 1))
    driver = choose_driver(call.f)
    with Leader(call.policy, call.option) as leader:
        room = reserve(call.output, driver, call.overwrite, leader.metadata) if call.output else nullcontext()
        try:
            with room as output:
                return _lead(call, leader, output)
        finally:
            _warn(leader.take_warnings())


def _report(call: argparse.Namespace, outcome: "Outcome") -> None:
    _warn(outcome.warnings)
    items = outcome.metadata
    if call.json:
        reason = None if outcome.committed else "-dry-run"
        result = {"committed": outcome.committed, "run": outcome.run or None, "reason": reason}
        print(json.dumps({"policy": call.policy, **summary_of(items), **result}))
        return
    if call.quiet:
        return
    kinds = ["inserted", "updated", "deleted", *["rehashed"] * (items["REHASHED"] != "0"), "unchanged"]
    counts = ", ".join(f"{int(items[kind.upper()]):,} {kind}" for kind in kinds)
    what = f"run {outcome.run} committed" if outcome.run else "no changes, so no run"
    made = (
        f"; made the new store {items['STORE']}" if outcome.committed and items["SCAN_COUNT"] == "0" else ""
    )
    print(f"{items['LAYER']}: {what if outcome.committed else 'pending'}: {counts}{made}")


def _complain(call: argparse.Namespace, status: int, message: str) -> int:
    print(f"ogrdelta: error: {message}", file=sys.stderr)
    if call.json:
        print(json.dumps({"policy": call.policy, "error": message, "exit_status": status}))
    return status


def main(words: Sequence[str] | None = None) -> int:
    call = _parse(words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        outcome = _work(call)
    except DeltaError as error:
        return _complain(call, EXIT_STATUS.get(error.status, 1), error.message)
    except KeyboardInterrupt:
        return _complain(call, 1, "interrupted. `ogrdelta log` shows whether the run was committed")
    except Exception as error:  # Dask's failures have no common class
        reason = library.load().redact(str(error) or type(error).__name__)
        return _complain(call, 1, f"the cluster failed, and nothing was committed: {reason}")
    _report(call, outcome)
    return 0

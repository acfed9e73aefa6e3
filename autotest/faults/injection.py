"""Runs programs under inject.c, whose head names the actions and the settings."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from support import build
from support.project import Outcome, Project

LIBRARY = build.FOLDER / "autotest" / "faults" / "libinject.so"
KILLED = -signal.SIGKILL

Command = Sequence[str | Path]

_opens = count()


def environment(fault: str, path: Path | str, **settings: str) -> dict[str, str]:
    assert LIBRARY.exists(), "build the target `inject`"
    named = {f"FAULT_{name.upper()}": value for name, value in settings.items()}
    return (
        os.environ | named | {"LD_PRELOAD": build.preload(LIBRARY), "FAULT": fault, "FAULT_PATH": str(path)}
    )


def restore(project: Project, files: dict[Path, bytes]) -> None:
    """Put the folder back to what `project.files()` gave."""
    now = project.files()
    for path in now.keys() - files.keys():
        path.unlink()
    for path, content in files.items():
        if now.get(path) != content:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)


def afresh(project: Project) -> dict[str, str]:
    """Open options that spell the store's path in a new way, so that no delta kept in memory answers."""
    detour = "".join("/." if bit == "1" else "/" for bit in f"{next(_opens):b}")
    return {"STORE": f"{project.folder}{detour}/{project.store.name}"}


def at_every_step(
    project: Project, command: Command, action: str, path: Path | None = None, **settings: str
) -> Iterator[Outcome]:
    """Run the command once for each of its steps, always from the folder as it is now."""
    files = project.files()
    how: dict[str, Any] = {"cwd": project.folder, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    how["env"] = environment("ask", path or project.folder, **settings)
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(command, stderr=log, text=True, bufsize=1, **how) as server,
    ):
        assert server.stdin and server.stdout
        for step in count(1):
            log.seek(0)
            log.truncate()
            server.stdin.write(f"{action} {step}\n")
            status = int(server.stdout.readline())
            log.seek(0)
            said = log.read()
            if "injected" in said:
                yield Outcome(status, "", said)
            restore(project, files)
            if "injected" not in said:
                assert status == 0 and step > 1, said
                return


@contextmanager
def paused(
    project: Project, command: Command, step: int, path: Path | str, **settings: str
) -> Iterator[Outcome]:
    """Keep the command stopped before a step. The outcome is filled in after the block, when it has ended."""
    outcome = Outcome(0, "", "")
    how: dict[str, Any] = {"cwd": project.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, env=environment(f"stop {step}", path, **settings), text=True, **how
    ) as child:
        found = os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert found and found.si_code == os.CLD_STOPPED, f"it never reached the step: {child.communicate()}"
        try:
            yield outcome
        finally:
            child.send_signal(signal.SIGCONT)
            outcome.stdout, outcome.stderr = child.communicate()
            outcome.status = child.returncode


def with_mount(project: Project, mount: str, command: Command, **how: Any) -> Outcome:
    """Run the command after a `mount` that only it can see."""
    script = f'mount {mount} || exit 99; exec "$@"'
    done = project.run("unshare", "-rm", "sh", "-c", script, "sh", *command, status=None, **how)
    assert done.status != 99 and "unshare:" not in done.stderr, f"no mount namespaces here: {done.stderr}"
    return done

"""Help, wrong usage, and the terminal."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support import build
from support.layers import points
from support.project import assert_mentions

COMMANDS = [
    "apply",
    "cluster",
    "commit",
    "diff",
    "events",
    "filter",
    "init",
    "log",
    "report",
    "reset",
    "rollback",
    "status",
    "tiles",
    "verify",
]


def test_the_help_lists_every_command(project):
    assert re.findall(r"^  (\w+)  ", project.ogrdelta("-help").stdout, re.MULTILINE) == COMMANDS
    assert project.ogrdelta(status=2).stdout == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(project, command):
    said = project.ogrdelta(command, "-help").stdout
    assert re.search(rf"Example:\n  ogrdelta {command} ", said)
    assert project.ogrdelta("help", command).stdout == said
    assert_mentions(project.ogrdelta(command, status=2).stderr, "usage")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("stauts policy.yaml", "did you mean status"),
        ("status policy.yaml -acept", "did you mean -accept"),
        ("status policy.yaml --sorce x", "did you mean -source"),
        ("status policy.yaml -f", "no flag -f"),
        ("status policy.yaml -source", "needs a value"),
        ("status policy.yaml -run first", "LAST"),
        ("commit policy.yaml other.yaml", "too many"),
        ("filter policy.yaml -t_sr EPSG:4326 out.gpkg", "did you mean -t_srs"),
        ("filter policy.yaml out.gpkg -nln", "lacks a value"),
        ("filter policy.yaml out.gpkg -kinds new", "inserted"),
        ("filter policy.yaml out.gpkg -dim 9", "-dim"),
        ("filter policy.yaml /vsistdout/", "-f GeoJSON"),
        ("log policy.yaml -run 1", "-lineage"),
    ],
)
def test_wrong_usage_exits_with_2(project, words, advice):
    project.deliver(points(1))
    assert_mentions(project.ogrdelta(*words.split(), status=2).stderr, advice)
    assert project.stored() is None


def test_a_wrong_policy_exits_with_2_and_a_bad_delivery_with_1(project):
    assert project.ogrdelta("commit", "policy.yaml", "-json", status=1).json["exit_status"] == 1
    project.policy(hash={"atributes": []})
    assert_mentions(project.ogrdelta("commit", "policy.yaml", status=2).stderr, "policy.yaml:", "attributes")


def test_output_that_cannot_be_written_is_a_failure(project):
    project.deliver(points(1))
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([build.COMMAND, "status", "policy.yaml"], stdout=full, check=False).returncode == 1
        )


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)
    return seen


def test_a_terminal_gets_colour(project):
    project.deliver(points(1))
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([build.COMMAND, "status", "policy.yaml"], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    assert b"\033[34m1 inserted\033[0m" in read_until(ours, b"unchanged")


def test_long_work_shows_a_bar_and_ctrl_c_stops_it(project):
    project.deliver(points(1))
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000000)"
    project.policy(source={"sql": f"{numbers} SELECT i id, 'x' v FROM n"})
    ours, theirs = pty.openpty()
    words = [build.COMMAND, "commit", "policy.yaml"]
    with subprocess.Popen(words, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        read_until(ours, b"Reading [")
        process.send_signal(signal.SIGINT)
        read_until(ours, b"interrupted")
    assert process.returncode == 1
    assert project.stored() is None

"""The man page and the completion say what `ogrdelta COMMAND -help` says."""

import re
import shlex

import pytest

from support import build

COMMANDS = sorted(path.stem for path in (build.ROOT / "apps" / "commands").glob("*.c"))


@pytest.fixture
def complete(prefix, shell):
    def offers(*words):
        line = ["ogrdelta", *words]
        script = f"""source {prefix}/share/bash-completion/completions/ogrdelta
            COMP_WORDS=({shlex.join(line)}) COMP_CWORD={len(words)}
            _ogrdelta ogrdelta {shlex.join([line[-1], line[-2]])}
            echo "${{COMPREPLY[@]}}" """
        return shell(script, prefix).stdout.split()

    return offers


def words_of(text):
    return [word.rstrip(".") for word in text.split()]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_completed(project, complete, command):
    flags = re.findall(r"^ +(-\S+)", project.ogrdelta(command, "-help").stdout.split("Example:")[0], re.M)
    assert "-json" in flags
    assert complete(command, "-") == flags


def test_commands_and_values_are_completed(complete):
    assert sorted(complete("")) == COMMANDS
    assert complete("help", "sta") == ["status"]
    assert complete("status", "--js") == ["--json"]
    assert complete("filter", "policy.yaml", "-kinds", "inserted,d") == ["inserted,deleted"]
    assert complete("tiles", "policy.yaml", "-commit", "") == ["YES", "NO"]
    assert complete("status", "pol") == [], "bash itself completes files"


@pytest.mark.deb
def test_the_man_page_has_every_word_of_every_help(project, prefix, shell):
    done = shell(f"LC_ALL=C.UTF-8 MANWIDTH=300 man --warnings -l {prefix}/share/man/man1/ogrdelta.1")
    assert done.stderr == ""
    section = done.stdout.split("\nCOMMANDS\n")[1].split("\nEXIT STATUS\n")[0]
    helps = [project.ogrdelta(command, "-help").stdout.removeprefix("Usage:") for command in COMMANDS]
    assert words_of(section) == words_of("".join(helps))

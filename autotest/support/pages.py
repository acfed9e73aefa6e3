"""A page of the manual as one bash script, which does what a reader of the page does.

| A fenced block | Is |
|---|---|
| That starts with a file's name in a comment, perhaps after a #! line | Saved under that name |
| `sh` | Run. It must succeed |
| `console` | Run line by line. Each must succeed unless `echo $?` follows, and must print what is shown |

In what is shown, … stands for any text within a line. On a line of its own it stands for any lines.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from support import build

README = build.ROOT / "README.md"
DOCS = build.ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def _pattern(line: str) -> str:
    return r"(?:.*\n)*?" if line == "…" else ".*".join(map(re.escape, re.split("… *", line))) + "\n"


@dataclass
class Page:
    path: Path

    def blocks(self, *languages: str) -> list[str]:
        return [text for language, text in self._blocks() if language in languages]

    @property
    def script(self) -> str:
        """It prints the `console` blocks as they really turn out."""
        steps = []
        for language, text in self._blocks():
            if named := re.match(r"(?:#!.*\n)?# ([\w-]+\.\w+)\n", text):
                steps.append(f"printf %s {shlex.quote(text)} > {named[1]}")
            elif language == "sh" and not text.startswith("scripts/"):  # CI itself runs those
                steps.append(f"{{\n{text}}} >&2")
            elif language == "console":
                for command, then in re.findall(r"^\$ (.*)\n(?:(?!\$ ).*\n)*(\$ echo \$\?\n)?", text, re.M):
                    steps.append(f"echo {shlex.quote('$ ' + command)}")
                    failure = r" || printf '$ echo $?\n%s\n' $?" if then else ""
                    steps.append(f"{{ {command}; }} 2>&1{failure}")
        return "\n".join(["set -eo pipefail", *steps]) if steps else ""

    def check(self, printed: str) -> None:
        """Assert that the script printed what the page shows."""
        shown = re.split(r"^(?=\$ )", "".join(self.blocks("console")), flags=re.M)
        real = re.split(r"^(?=\$ )", re.sub(r" +$", "", printed, flags=re.M), flags=re.M)
        for expected, found in zip(shown, real, strict=True):
            pattern = "".join(map(_pattern, expected.splitlines()))
            assert re.fullmatch(pattern, found), f"{self.path.name} shows\n{expected}but this came:\n{found}"

    def _blocks(self) -> list[tuple[str, str]]:
        return re.findall(r"^```(\w*)\n(.*?)^```", self.path.read_text("utf-8"), re.MULTILINE | re.DOTALL)

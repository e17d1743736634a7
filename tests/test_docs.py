"""Every example in the manual runs as it is written. Those that need a cluster must at least parse."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skerry.cli.main import skerry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CLUSTER_COMMANDS = {
    "dashboard",
    "agent",
    "scale",
    "jobs",
    "status",
    "watch",
    "result",
    "cancel",
    "delete",
    "workers",
}
NEEDS_CLUSTER = re.compile(r"--url|SKERRY_URL|amqps?://|docker ")
OWN_COMMAND = re.compile(r"(?:^|[|&] *|\$\()skerry +([^|&<>)#]*)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """The Python blocks, and the commands of console blocks, in their order."""
    for language, body in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text()):
        if language == "python":
            yield language, body
        elif language == "console":
            yield from ((language, line) for line in re.findall(r"(?m)^\$ (.*)", body.replace("\\\n", " ")))


def parse(line):
    words = shlex.split(line, comments=True)
    name, *arguments = words[words.index("skerry") + 1 :] if "skerry" in words else ["", ""]
    if name in skerry.list_commands(None):
        end = next((place for place, word in enumerate(arguments) if word in "|&&>"), None)
        skerry.get_command(None, name).make_context(name, arguments[:end])


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if language == "python":
            code = compile(text, str(page), "exec")
            if not NEEDS_CLUSTER.search(text):
                exec(code, names)
        elif own := OWN_COMMAND.search(text):  # any other command sets up an environment, or measures
            if NEEDS_CLUSTER.search(text) or own[1].split()[0] in CLUSTER_COMMANDS:
                parse(text)
                continue
            shell = ["bash", "-o", "pipefail", "-c", text]
            done = subprocess.run(
                shell, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
            )
            assert done.returncode == 0, f"{text}\n{done.stderr}"


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

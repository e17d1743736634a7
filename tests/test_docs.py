"""The manual is true: its examples run and print what it shows, and what it names exists.

The lines under a `$` command, or in a `text` block right after a Python one, are the start of the real
output. `...` stands for any lines, or for the rest of one. Spacing and the rules of tables are ignored.
"""

import contextlib
import io
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import skerry as package
from skerry.cli.main import skerry
from skerry_shared.data.reading import Reading

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", ROOT / "examples/README.md"]
SOURCES = ["agents", "benchmarks", "examples", "shared", "tests", "user_client"]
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
FOREIGN_OPTIONS = {"--help", "--build", "--scale"}  # Click's and Compose's
NEEDS_CLUSTER = re.compile(r"--url|SKERRY_URL|amqps?://|docker ")
OWN_COMMAND = re.compile(r"(?:^|[|&] *|\$\()skerry +([^|&<>)#]*)")
EFFORT = re.compile(r"after [\d.]+ s and [\d,]+ candidates? on \d+ workers?")
TOKEN = re.compile(r"\d{4}-\d\d-\d\d|[^\W\d]\w*|\d+(?:\.\d+)?(?:e[-+]?\d+|%)?|\S")
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?")
PERCENTAGE = re.compile(r"[\d.]+%")
TOLERANCE = 0.02  # other processors round differently, and a search then ends a little elsewhere
ROUNDING = 1e-11


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page):
    return page.read_text(encoding="utf-8")


def examples(text):
    """The language, code and shown output of each Python block and each console command, in their order."""
    for language, body, shown in re.findall(r"(?ms)^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", text):
        if language == "python":
            yield language, body, shown
        elif language == "console":
            for example in re.split(r"(?m)^\$ ", body.replace("\\\n", " "))[1:]:
                command, _, shown = example.partition("\n")
                yield language, command.replace("python3 run.py skerry ", "skerry "), shown


def same_token(shown, printed):
    if PERCENTAGE.fullmatch(shown) and PERCENTAGE.fullmatch(printed):
        return abs(float(shown[:-1]) - float(printed[:-1])) <= 100 * TOLERANCE
    if not (NUMBER.fullmatch(shown) and NUMBER.fullmatch(printed)) or (shown + printed).isdigit():
        return shown == printed
    return math.isclose(float(shown), float(printed), rel_tol=TOLERANCE, abs_tol=ROUNDING)


def same_line(shown, printed):
    wanted, found = (TOKEN.findall(EFFORT.sub("", line)) for line in (shown.removesuffix("..."), printed))
    if shown.endswith("..."):
        found = found[: len(wanted)]
    return len(wanted) == len(found) and all(map(same_token, wanted, found))


def first_missing(shown, printed):
    """The first line of `shown` that `printed` does not have in its place, or None."""
    wanted, found = (
        [line.strip() for line in text.splitlines() if line.strip(" ─")] for text in (shown, printed)
    )
    places = {0}
    for line in wanted:
        if line == "...":
            places = set(range(min(places), len(found) + 1))
        else:
            places = {place + 1 for place in places if place < len(found) and same_line(line, found[place])}
        if not places:
            return line
    return None


def parse(line):
    words = shlex.split(line, comments=True)
    name, *arguments = words[words.index("skerry") + 1 :] if "skerry" in words else ["", ""]
    if name in skerry.list_commands(None):
        end = next((place for place, word in enumerate(arguments) if word in "|&&>"), None)
        skerry.get_command(None, name).make_context(name, arguments[:end])


def run_python(text, names):
    """What it prints, or None if it needs a cluster."""
    code = compile(text, "<example>", "exec")
    if NEEDS_CLUSTER.search(text):
        return None
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def run_command(text):
    """What it prints, or None if it needs a cluster, sets up an environment or measures."""
    if not (own := OWN_COMMAND.search(text)):
        return None
    if NEEDS_CLUSTER.search(text) or own[1].split()[0] in CLUSTER_COMMANDS:
        parse(text)
        return None
    shell = [shutil.which("bash"), "-o", "pipefail", "-c", text]
    done = subprocess.run(shell, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, f"{text}\n{done.stderr}"
    return done.stdout


@each(PAGES)
def test_the_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUTF8", "1")
    names = {"__name__": "__main__"}
    untrue = []
    for language, text, shown in examples(read(page)):
        printed = run_python(text, names) if language == "python" else run_command(text)
        if printed is not None and (line := first_missing(shown, printed)):
            untrue.append(f"{text}\ndoes not print\n{line}\nbut\n{printed}")
    if untrue:
        pytest.fail("\n".join(untrue), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("y = 2.5*x1\nrows   8", None),
        ("y = 2.51*x1\n...\n2024-09-02 ...", None),
        ("...\nSolved after 9.1 s and 1,200 candidates on 4 workers.", None),
        ("...\n2024-09-02 7 (28%)", None),
        ("...\n2024-09-02 7 (31%)", "2024-09-02 7 (31%)"),
        ("y = 2.7*x1", "y = 2.7*x1"),
        ("y = -2.5*x1", "y = -2.5*x1"),
        ("y = 2.5*x2", "y = 2.5*x2"),
        ("y = 2.5", "y = 2.5"),
        ("rows 8", "rows 8"),
        ("...\nrows 9", "rows 9"),
        ("...\n2025-09-02 ...", "2025-09-02 ..."),
        ("...\nrows 8\n...\ny = 2.5*x1", "y = 2.5*x1"),
    ],
)
def test_only_rounding_and_effort_may_differ(shown, missing):
    printed = (
        "y = 2.5*x1\n\n ───\nrows 8\n2024-09-02 7 (27%)\nSolved after 2 s and 50 candidates on 1 worker."
    )
    assert first_missing(shown, printed) == missing


@each(PAGES)
def test_the_examples_need_only_a_plain_install(page):
    project = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]
    installed = {project["name"], *(re.match(r"[\w-]+", each)[0] for each in project["dependencies"])}
    code = "\n".join(text for language, text, _ in examples(read(page)) if language == "python")
    for module in set(re.findall(r"(?m)^(?:import|from) (\w+)", code)) - sys.stdlib_module_names:
        assert {"sklearn": "scikit-learn"}.get(module, module) in installed


@each(PAGES + OTHER_PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", read(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@each(PAGES + OTHER_PAGES)
def test_named_modules_exist(page):
    modules = [
        path.as_posix() for folder in SOURCES for path in [*(ROOT / folder).rglob("*.py"), ROOT / "run.py"]
    ]
    named = re.findall(r"`([\w/]+\.py)`", read(page))
    assert not [name for name in named if not any(module.endswith(f"/{name}") for module in modules)]


@each([page for page in PAGES + OTHER_PAGES if page.name != "benchmarks.md"])
def test_named_options_exist(page):
    commands = [skerry.get_command(None, name) for name in skerry.list_commands(None)]
    options = {
        name for command in commands for each in command.params for name in each.opts + each.secondary_opts
    }
    assert set(re.findall(r"`(--[a-z-]+)", read(page))) - FOREIGN_OPTIONS <= options


@pytest.mark.parametrize("name", ["formula", "fit", "forecast", "dynamics", "lsystem", "discover"])
def test_a_job_documents_each_option_of_its_command(name):
    job = next(getattr(package, each) for each in package.__all__ if each.lower() == f"{name}job")
    docstrings = "".join(base.__doc__ or "" for base in job.__mro__ if issubclass(base, Reading))
    documented = set(re.findall(r"(?m)^ +(\w+): ", docstrings))
    options = {option.name for option in skerry.get_command(None, name).params}
    assert options & set(job.model_fields) <= documented <= set(job.model_fields)


def test_the_readme_and_the_site_list_every_page():
    for page in ROOT.glob("docs/*.md"):
        assert f"(docs/{page.name})" in read(ROOT / "README.md")
        assert f" {page.name}\n" in read(ROOT / "mkdocs.yml")

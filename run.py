"""Run skerry or its tests from a checkout, setting up `.venv` first if need be.

python3 run.py skerry formula examples/planets.csv --target period_years
python3 run.py pytest
"""

import compileall
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("skerry needs Python 3.11 or later; run this with a newer one")

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {
    "skerry": "",
    "python": "",
    "pytest": "[test]",
    "ruff": "[lint]",
    "mypy": "[lint]",
    "lint-imports": "[lint]",
    "mkdocs": "[docs]",
}


def set_up(extra: str) -> None:
    """Install the checkout with `extra`, unless that was done for this very pyproject.toml."""
    stamp = ENVIRONMENT / f"installed{extra}"
    wanted = bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing skerry{extra} into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extra}"]
    if subprocess.call(install, stdout=sys.stderr):
        sys.exit("the installation failed; pip's message is above")
    for package in ("user_client", "agents", "shared"):  # as pip does for all but an editable install
        compileall.compile_dir(ROOT / package, quiet=1)
    stamp.write_bytes(wanted)


def main() -> None:
    program, *arguments = sys.argv[1:] or [""]
    if program not in EXTRAS:
        sys.exit(f"usage: python3 run.py {{{','.join(EXTRAS)}}} [ARGUMENTS]")
    set_up(EXTRAS[program])
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":  # there, exec returns to the shell before the program ends
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the program's, or `call` would kill it
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()

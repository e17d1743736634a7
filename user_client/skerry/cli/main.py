"""The `skerry` command, and how its failures become one line and an exit status."""

import gc
import io
import os
import sys
from pkgutil import resolve_name

import click

from skerry_shared.runtime import BLAS_THREAD_VARIABLES, collect_seldom_at_first

BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130

SECTIONS = {
    "Find a model": [
        "formula.formula",
        "fit.fit",
        "forecast.forecast",
        "lsystem.lsystem",
        "dynamics.dynamics",
        "discover.discover",
    ],
    "Use data and results": [
        "diagnose.diagnose",
        "saved.predict",
        "saved.report",
        "export.export",
        "resume.resume",
        "generate.generate",
    ],
    "Follow jobs on a cluster": [
        "jobs.jobs",
        "jobs.status",
        "jobs.watch",
        "jobs.result",
        "jobs.cancel",
        "jobs.delete",
        "jobs.workers",
    ],
    "Run a cluster": ["agent.agent", "dashboard.dashboard", "scale.scale", "compiling.compile"],
}
OPTIONS_BY_FIELD = {
    "time_limit": "seconds",
    "cooperation": "islands",
    "channels": "with",
    "genes": "gene",
    "rules": "rule",
}
_HOMES = {home.rpartition(".")[2]: home for homes in SECTIONS.values() for home in homes}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _HOMES:
            from skerry_shared.errors import suggestion

            ctx.fail(f"there is no command {cmd_name!r}; {suggestion(cmd_name, _HOMES)}")
        command: click.Command = resolve_name(f"skerry.cli.{_HOMES[cmd_name].replace('.', ':')}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, homes in SECTIONS.items():
            names = [home.rpartition(".")[2] for home in homes]
            with formatter.section(title):
                formatter.write_dl(
                    [(name, self.get_command(ctx, name).get_short_help_str(64)) for name in names]
                )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="skerry")
def skerry() -> None:
    """Find the model behind your data: a formula, fit, forecast, differential equation or L-system."""


def main() -> None:
    for limit in BLAS_THREAD_VARIABLES:
        os.environ.setdefault(limit, "1")  # workers bring their own threads
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what reading a file freed
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")  # it slows compiling
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would pick a code page that lacks most letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    collect_seldom_at_first()
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would take a tenth of a second to free what the system is about to
    sys.exit(status)


def run(arguments: list[str]) -> int:
    try:
        with skerry.make_context("skerry", arguments or ["--help"]) as context:
            skerry.invoke(context)
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.ClickException as error:
        return _complain(error.format_message(), error.exit_code)
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        return _explain(error)
    return 0


def _explain(error: Exception) -> int:
    from pydantic import ValidationError

    from skerry_shared.errors import InputError, NoBrokerError, OptionError, SkerryError

    if isinstance(error, ValidationError):
        error = OptionError.of(error)
    if isinstance(error, OptionError) and error.place:
        field, *keys = error.place
        option = OPTIONS_BY_FIELD.get(field, field.replace("_", "-"))
        return _complain(" ".join([f"--{option}", *keys, error.complaint]), BAD_INPUT)
    if isinstance(error, InputError | NoBrokerError):
        return _complain(str(error), BAD_INPUT)
    if isinstance(error, SkerryError | OSError):
        return _complain(str(error), FAILURE)
    raise error


def _complain(message: str, status: int) -> int:
    line = "".join(letter if letter.isprintable() else " " for letter in message)
    click.echo(f"skerry: {line}", err=True)
    return status

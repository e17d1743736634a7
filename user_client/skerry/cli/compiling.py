"""`skerry compile`."""

import click


@click.command()
@click.argument("kinds", nargs=-1, metavar="[KIND]...")
def compile(kinds: tuple[str, ...]) -> None:
    """Compile the kernels now, and not on their first use."""
    import time

    from skerry.client import run
    from skerry_agents.problems import PROBLEMS, problem_class
    from skerry_shared.errors import suggestion

    for kind in kinds or PROBLEMS:
        if kind not in PROBLEMS:
            raise click.UsageError(f"there is no kind of job {kind!r}; {suggestion(kind, PROBLEMS)}")
        start = time.monotonic()
        for job in problem_class(kind).warm_up_jobs():
            run(job, workers=1).found()
        click.echo(f"{kind}: ready in {time.monotonic() - start:.1f} s")

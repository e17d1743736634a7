"""`skerry generate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from skerry_shared.models.lsystem.findings import LSystemFindings
    from skerry_shared.record import Floats

ROWS_AT_ONCE = 10_000


@click.command()
@click.argument("result", required=False, type=click.Path(path_type=Path))
@click.option("--word", "--words", "as_word", is_flag=True, help="Print the derived word, and not a series.")
@click.option("--corners", "as_corners", is_flag=True, help="Print the corners of its drawing as CSV.")
@click.option("--svg", "as_svg", is_flag=True, help="Print the word's turtle drawing as SVG.")
@click.option(
    "--angle",
    type=float,
    metavar="DEG",
    help="What + and - turn by in a drawing.  [default: the step, or 90; 25 if it branches]",
)
@click.option(
    "--draw", "letters", metavar="FG", help="The letters that draw.  [default: F and G, or else lower case]"
)
@click.option("--rule", "rules", multiple=True, metavar="f=f+f-f", help="A rule. Give one for each letter.")
@click.option("--axiom", metavar="WORD", help="The word to start from.  [default: the first rule's letter]")
@click.option(
    "--depth",
    type=int,
    metavar="D",
    help="Rewritings.  [default: the fewest that give the points, or as many symbols]",
)
@click.option("--level", type=float, metavar="X", help="The mean at the start.  [default: 0]")
@click.option("--step", type=float, metavar="X", help="What + and - move the mean by.  [default: 1]")
@click.option("--spread", type=float, metavar="X", help="The standard deviation at the start.  [default: 0]")
@click.option("--spread-step", type=float, metavar="X", help="What * and / move it by.  [default: 0]")
@click.option("--points", type=click.IntRange(min=1), default=1000, show_default=True, metavar="N")
@click.option("--realisations", type=click.IntRange(min=1), default=1, show_default=True, metavar="M")
@click.option("--seed", type=click.IntRange(min=0), metavar="K", help="Fixes the noise.")
def generate(
    result: Path | None,
    as_word: bool,
    as_corners: bool,
    as_svg: bool,
    angle: float | None,
    letters: str | None,
    rules: tuple[str, ...],
    points: int,
    realisations: int,
    seed: int | None,
    **fields: Any,
) -> None:
    """Print an L-system's series, word or drawing.

    The L-system comes from --rule, or from a RESULT of `skerry lsystem`.
    """
    from skerry_shared.models.lsystem.model import LSystem

    if as_word + as_corners + as_svg > 1:
        raise click.UsageError("--word, --corners and --svg each print the model; give one of them")
    given = {name: value for name, value in fields.items() if value is not None}
    written = _rules(rules)
    if result:
        findings = _saved(result)
        saved = findings.model.model_dump()
        model = LSystem(**{**saved, **given, "rules": saved["rules"] | written})
        as_word |= findings.words > 0
        if findings.drawing and angle is None:
            angle = model.step
    elif written:
        model = LSystem(**{"axiom": next(iter(written)), "depth": 0, **given, "rules": written})
        if "depth" not in given and (as_word or as_corners or as_svg):
            model = model.model_copy(update={"depth": model.least_depth(points, counted=bool) or 1})
        elif "depth" not in given:
            model = model.grown_to(points)
    else:
        raise click.UsageError('there is no model; give a RESULT, or rules such as --rule "f=f+f--f+f"')

    if as_svg:
        from skerry_shared.models.lsystem.turtle import svg

        click.echo(svg(model.drawing(angle, letters)))
    elif as_corners:
        _print_csv("x,y", model.drawing(angle, letters)[:, None].view(float).round(12) + 0.0)
    elif as_word:
        click.echo(model.word())
    else:
        header = "value" if realisations == 1 else ",".join(f"value{n + 1}" for n in range(realisations))
        _print_csv(header, model.sample(points, realisations, seed))


def _print_csv(header: str, values: "Floats") -> None:
    click.echo(header)
    for start in range(0, len(values), ROWS_AT_ONCE):
        rows = values[start : start + ROWS_AT_ONCE].tolist()
        click.echo("\n".join(",".join(f"{value:.15g}" for value in row) for row in rows))


def _rules(written: tuple[str, ...]) -> dict[str, str]:
    rules: dict[str, str] = {}
    for rule in written:
        match = re.fullmatch(r"(.)(?:=|->|→)([^=;,>]*)", "".join(rule.split()))
        if not match:
            raise click.UsageError(f'{rule[:50]!r} is not one rule; write each as --rule "f=f+f--f+f"')
        if match[1] in rules:
            raise click.UsageError(f"{match[1]!r} has two rules; give it one")
        rules[match[1]] = match[2]
    return rules


def _saved(path: Path) -> "LSystemFindings":
    from skerry.report import folder
    from skerry_shared.models.lsystem.findings import LSystemFindings

    findings = folder.load(path).found()
    if not isinstance(findings, LSystemFindings) or (findings.words and not findings.holds):
        raise click.UsageError(f"{path} holds no L-system; give a result in which `skerry lsystem` found one")
    return findings

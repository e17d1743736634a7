"""The options of `skerry formula` by which users say what they know beforehand."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option(
        "--units",
        metavar='"m=kg,v=km/h,E=J"',
        help="The columns' units, so that dimensions agree; auto takes them from the file.",
    ),
    click.option(
        "--template",
        metavar='"f(a,b)*exp(-g(c))"',
        help="A frame to keep, in which each unknown function is searched for on its own columns.",
    ),
    click.option(
        "--nesting", metavar='"wave in wave=0"', help="How deep one operator may be nested in another."
    ),
    click.option("--prices", metavar="sin=5,div=1", help="What an operator adds to a formula's complexity."),
)


def knowledge_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command

"""What the user has fixed of the genome: a value, a few choices (`rms|absolute`) or a range (`50..400`)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pydantic import ValidationError

from skerry_shared.errors import InputError, first_fault, suggestion
from skerry_shared.models.forecast.genome.genes import GENES_OF_RULE, RULES, Genome, Rule

Given: TypeAlias = bool | int | float | str | list[float]

FIXABLE = [gene for gene in Genome.model_fields if gene != "channels"]
SEARCHED = [rule for rule in RULES if rule != "classical"]  # which joins the blend at the end


class Restriction(NamedTuple):
    values: tuple[Any, ...]
    is_range: bool = False  # from the first value to the second


def restrictions(genes: Mapping[str, Given]) -> dict[str, Restriction]:
    """Each gene's allowed values, and under `rule` the rules that use every gene that is fixed."""
    found = {_gene_named(name): _parsed(_gene_named(name), given) for name, given in genes.items()}
    if "rule" not in found:
        rules: list[Rule] = [rule for rule in SEARCHED if found.keys() <= GENES_OF_RULE[rule]]
        if not rules:
            raise InputError(f"no rule uses all of the genes {', '.join(found)}; fix fewer of them")
        found["rule"] = Restriction(tuple(rules))
    return found


def parsed_pairs(pairs: Sequence[str]) -> dict[str, Given]:
    """From the command line's NAME=VALUE."""
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--gene {pair!r} has no value; write it as NAME=VALUE, such as window=50")
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs)}


def _gene_named(name: str) -> str:
    gene = name.strip().lower().replace("-", "_")
    if gene not in FIXABLE:
        raise InputError(f"there is no gene {name[:50]!r}; {suggestion(gene[:50], FIXABLE)}")
    return gene


def _parsed(gene: str, given: Given) -> Restriction:
    if not isinstance(given, str):
        return Restriction((_checked(gene, given),))
    if ".." not in given:
        return Restriction(tuple(dict.fromkeys(_checked(gene, choice) for choice in given.split("|"))))
    low, high = (_checked(gene, end) for end in given.split("..", 1))
    if type(low) not in (int, float) or gene == "memory" or not low < high:
        raise InputError(f"{gene}={given[:50]} is not a range that can be searched; give one value")
    return Restriction((low, high), is_range=True)


def _checked(gene: str, given: Given) -> Any:
    value: object = given.strip().lower() if isinstance(given, str) else given
    if gene == "periods" and isinstance(value, str):
        value = [] if value in ("", "none") else value.split(",")
    elif gene == "periods" and not isinstance(value, list):
        value = [value]
    try:
        return getattr(Genome.model_validate({gene: value}), gene)
    except ValidationError as error:
        raise InputError(f"a gene cannot be {str(given)[:50]!r} ({first_fault(error)}); change it") from None

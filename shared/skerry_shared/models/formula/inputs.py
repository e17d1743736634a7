"""Which columns a formula may use, and dummy coding for those that hold words."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from skerry_shared.data.category import NO_LABEL, Rows
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.limits import MAX_NAME_LENGTH

FEW_LABELS, MOST_LABELS = 12, 100  # of a column of words: by default, and if it is asked for
ROWS_PER_LABEL = 3

Indicators: TypeAlias = Mapping[str, Mapping[str, str]]
"""For each column of words, each label with the name of the input that is 1 on its rows and 0 elsewhere."""

GroupConstants: TypeAlias = Mapping[str, Mapping[str, float]]
"""For each group's label, the values of the named constants."""


def default_features(table: Table, target: str, taken: Sequence[str]) -> tuple[Table, list[str]]:
    """The other columns of numbers or of a few repeated words, or else the dates.

    One that would cost over half the rows that the fullest has is left out, with a note.
    """
    known = _known(table, target)
    words = [
        name
        for name, category in table.categories.items()
        if name not in taken and 1 < len(category.labels) <= min(FEW_LABELS, table.rows / ROWS_PER_LABEL)
    ]
    names = list(dict.fromkeys([*table.others(taken), *words]))
    if not names:
        return table, [name for name in table.dates if name not in taken]
    counts = {name: np.count_nonzero(known & _known(table, name)) for name in names}
    sparse = [name for name in names if 2 * counts[name] < max(counts.values())]
    if sparse:
        table = table.with_note(f"Mostly empty, so used only if named among the features: {listed(sparse)}.")
    return table, [name for name in names if name not in sparse]


def has_gaps(table: Table, name: str) -> bool:
    return not _known(table, name).all()


def holds_words(table: Table, name: str) -> bool:
    return name in table.categories and name not in table.columns


def _known(table: Table, name: str) -> np.typing.NDArray[np.bool_]:
    if holds_words(table, name):
        return np.asarray(table.categories[name].codes != NO_LABEL)
    return np.isfinite(table.columns[table.resolve(name)])


def indicators_for(table: Table, features: Iterable[str]) -> dict[str, dict[str, str]]:
    """Names as pandas gives its dummies: `Insul_After`."""
    indicators: dict[str, dict[str, str]] = {}
    used = set(table.names)
    for column in (name for name in features if holds_words(table, name)):
        labels = sorted(table.categories[column].labels)
        if len(labels) > MOST_LABELS:
            raise InputError(f"{column!r} has over {MOST_LABELS} labels; leave it out, or give it as --group")
        indicators[column] = {}
        for label in labels:
            name = f"{column}_{label}"[: MAX_NAME_LENGTH - MOST_LABELS]
            while name in used:
                name += "_"
            used.add(name)
            indicators[column][label] = name
    return indicators


def input_names(features: Iterable[str], indicators: Indicators) -> dict[str, str]:
    """Each input of a formula, with the feature that it comes from. Of two labels, one says it all."""
    inputs: dict[str, str] = {}
    for feature in features:
        names = list(indicators[feature].values()) if feature in indicators else [feature]
        inputs |= dict.fromkeys(names[1:] if len(names) == 2 else names, feature)
    return inputs


def with_indicators(table: Table, indicators: Indicators) -> Table:
    """The table with those inputs as numbers: NaN where the label is missing."""
    for column, names in indicators.items():
        codes = _codes(table, column, names)
        missing = np.where(codes == NO_LABEL, np.nan, 0.0)
        table = table.with_columns(
            {name: missing + (codes == code) for code, name in enumerate(names.values())}
        )
    return table


def with_constants(table: Table, group: str, constants: GroupConstants) -> Table:
    """The table with a column for each constant of the groups: NaN where the label is missing."""
    codes = _codes(table, group, constants)
    names = next(iter(constants.values()))
    return table.with_columns(
        {name: np.array([*(own[name] for own in constants.values()), np.nan])[codes] for name in names}
    )


def _codes(table: Table, column: str, known: Collection[str]) -> Rows:
    category = table.category(column)
    if unknown := [label for label in category.labels if label not in known]:
        raise InputError(
            f"column {column!r} of {table.source} has the label {unknown[0][:50]!r}, which the formula does "
            f"not know; use {listed(list(known))}"
        )
    return category.codes_among(known)

"""Screen columns before the search, by F-tests against a quick stepwise regression on smooth terms.

Two questions are asked: which columns of whole numbers are labels, and which columns with gaps are worth the
rows that they cost.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats

SCREENED_ROWS = 1024
MOST_TERMS, ROWS_PER_TERM = 24, 5
MOST_CURVED, MOST_CROSSED = 40, 6  # columns that get curved terms, and products with each other
NEW_DIRECTION = 1e-12  # the least share of a column that those before it must leave unexplained
SUSPICIOUS, SIGNIFICANT = 2.3, 3.1  # standard normal deviates: one chance in a hundred, and in a thousand
ROWS_PER_LEVEL = 3  # a column has few values if each is repeated so often
NUMBERING_DENSITY = 0.2  # the least share of the whole numbers in its range that a numbering uses
ROUGH = 1.2  # von Neumann's ratio, which is 2 for effects in random order and near 0 for a smooth curve
FREE_SHARE = 0.9  # of the rows must be left by columns with gaps that show no effect
FEWEST_ROWS = 12


def forward_selection(columns: Floats, target: Floats, weights: Floats, most: int) -> list[int]:
    """Columns in order: each explains most of what a constant and those before it leave of the target."""
    unit = weights / np.linalg.norm(weights)
    columns, residual = np.nan_to_num(columns * weights), target * weights
    whole = np.einsum("ij,ij->i", columns, columns)
    chosen: list[int] = []
    for _ in range(min(most, len(columns), len(target) - 2)):
        columns -= np.outer(columns @ unit, unit)
        residual = residual - unit * (residual @ unit)
        novel = np.einsum("ij,ij->i", columns, columns)
        gains = np.divide(
            (columns @ residual) ** 2, novel, np.zeros(len(novel)), where=novel > NEW_DIRECTION * whole
        )
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        unit = columns[chosen[-1]] / np.sqrt(novel[chosen[-1]])
    return chosen


def few_values(column: Floats) -> Floats | None:
    """The distinct values of a column that repeats them all through."""
    levels = np.unique(column)
    return levels if ROWS_PER_LEVEL * len(levels) <= len(column) else None


def numbered_labels(columns: Mapping[str, Floats], target: Floats) -> list[str]:
    """The columns that number groups of rows: the groups differ, in no order that follows the numbers."""
    columns = {name: column[:SCREENED_ROWS] for name, column in columns.items()}
    suspects = [name for name, column in columns.items() if _is_numbering(column)]
    if not suspects:
        return []
    response, terms = _stepwise(columns, target[:SCREENED_ROWS])
    return [
        name
        for name in suspects
        if _has_unordered_effects(columns[name], response, terms) or _has_unordered_traits(name, columns)
    ]


def worth_their_gaps(columns: Mapping[str, Floats], target: Floats, optional: Sequence[str]) -> list[str]:
    """Those of the `optional` columns that tell about the target, or else cost few rows."""
    known = {name: np.isfinite(columns[name]) for name in optional}
    if not optional or np.all(list(known.values()), axis=0).mean() >= FREE_SHARE:
        return list(optional)
    full = {name: column for name, column in columns.items() if name not in known}
    effects = {name: _effect(name, full | {name: columns[name]}, target, known[name]) for name in optional}
    telling = sorted(
        (name for name in optional if effects[name] > SIGNIFICANT), key=lambda name: -effects[name]
    )
    idle = sorted(set(optional) - set(telling), key=lambda name: (-known[name].sum(), name))

    kept, complete = [], np.ones(len(target), bool)
    for names, share in ((telling, 0.0), (idle, FREE_SHARE)):
        fewest = max(share * complete.sum(), FEWEST_ROWS)
        for name in names:
            if (complete & known[name]).sum() >= fewest:
                kept.append(name)
                complete &= known[name]
    return kept if kept or full else idle[:1] or telling[:1]


def _is_numbering(column: Floats) -> bool:
    levels = few_values(column) if (column == np.round(column)).all() else None
    return levels is not None and len(levels) > max(3, NUMBERING_DENSITY * np.ptp(levels))


def _has_unordered_effects(column: Floats, response: Floats, terms: Floats) -> bool:
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)

    def means(values: Floats) -> Floats:
        return np.bincount(level, values) / counts

    within = np.array([values - means(values)[level] for values in (response, *terms)])
    varying = within[1:].std(axis=1) > 1e-9  # the other terms describe the levels themselves
    slopes = np.linalg.lstsq(within[1:][varying].T, within[0])[0]
    effects = means(response - slopes @ terms[varying])
    if not _is_rough(effects):
        return False
    with_line = _left_over(np.vstack([terms[varying], _standardised(column)]), response)
    with_levels = float(np.square(within[0] - slopes @ within[1:][varying]).sum())
    spare = len(column) - len(counts) - int(varying.sum())
    return _deviates(with_line, with_levels, len(counts) - 2, spare) > SUSPICIOUS


def _has_unordered_traits(name: str, columns: Mapping[str, Floats]) -> bool:
    """Whether another column describes its groups, as a weight does subjects, and jumps about among them."""
    _, firsts, level = np.unique(columns[name], return_index=True, return_inverse=True)
    return any(
        _is_rough(other[firsts]) and 2 * len(np.unique(other[firsts])) > len(firsts)
        for other in islice(columns.values(), MOST_CURVED)
        if (other == other[firsts][level]).all()
    )


def _is_rough(values: Floats) -> bool:
    steps = np.diff(values := _standardised(values))
    return bool(np.count_nonzero(np.diff(steps > 0)) > 1 and steps @ steps > ROUGH * len(values))


def _effect(name: str, columns: Mapping[str, Floats], target: Floats, known: NDArray[np.bool_]) -> float:
    """How plainly one column adds to the others, on the rows that have it."""
    rows = np.flatnonzero(known)[:SCREENED_ROWS]
    if len(rows) < FEWEST_ROWS:
        return 0.0
    others = {other: column[rows] for other, column in columns.items() if other != name}
    response, terms = _stepwise(others, target[rows])
    own = _curves(columns[name][rows])
    crossed = terms[: min(MOST_CROSSED, len(rows) // FEWEST_ROWS)] * own[0]
    added = np.vstack([own, crossed])
    before, after = _left_over(terms, response), _left_over(np.vstack([terms, added]), response)
    return _deviates(before, after, len(added), len(rows) - 1 - len(terms) - len(added))


def _stepwise(columns: Mapping[str, Floats], target: Floats) -> tuple[Floats, Floats]:
    """The form of the target that smooth terms of the columns explain best, and the most telling of those."""
    plain = [_standardised(column) for column in columns.values()]
    curved = [term for column in columns.values() for term in _curves(column)]
    crossed = (
        [first * second for first, second in combinations(plain, 2)] if len(plain) <= MOST_CROSSED else []
    )
    offered = np.reshape([*(curved if len(plain) <= MOST_CURVED else plain), *crossed], (-1, len(target)))
    most, weights = min(MOST_TERMS, len(target) // ROWS_PER_TERM), np.ones(len(target))
    fits = [
        (response, offered[forward_selection(offered, response, weights, most)])
        for response in (_standardised(target), _compressed(target))
    ]
    return min(fits, key=lambda fit: _left_over(fit[1], fit[0]))


def _curves(column: Floats) -> list[Floats]:
    compressed = _compressed(column)
    return [_standardised(column), compressed, compressed**2, compressed**3]


def _compressed(column: Floats) -> Floats:
    """Its logarithm, or the like for values of either sign."""
    typical = np.median(np.abs(column)) or np.abs(column).max() or 1.0
    return _standardised(np.log(column) if column.min() > 0 else np.arcsinh(column / typical))


def _standardised(column: Floats) -> Floats:
    scaled = column / (np.abs(column).max() or 1.0)
    return np.asarray((scaled - scaled.mean()) / (scaled.std() or 1.0))


def _left_over(terms: Floats, response: Floats) -> float:
    design = np.vstack([terms, np.ones(len(response))]).T
    return float(np.square(response - design @ np.linalg.lstsq(design, response)[0]).sum())


def _deviates(before: float, after: float, added: int, spare: int) -> float:
    """The F-test of `added` terms as a standard normal deviate, by Paulson's approximation."""
    if spare < 1:
        return 0.0
    ratio = math.cbrt(max(before - after, 0) / added / ((after + 1e-12) / spare))
    top, bottom = 2 / (9 * added), 2 / (9 * spare)
    return ((1 - bottom) * ratio - (1 - top)) / math.sqrt(top + bottom * ratio**2)

"""Sparse regression: the best few columns of each number, by beam search and backward elimination."""

from typing import NamedTuple

import numpy as np

from skerry_shared.record import Floats

BEAM, MOST_TERMS, MOST_ELIMINATED = 40, 10, 80
INDEPENDENT = 1e-18  # the least share of a column's square that those before it must leave
EXACT = 1e-16  # of the target's square


class Subset(NamedTuple):
    nats: float
    columns: tuple[int, ...]
    coefficients: Floats


def best_subsets(matrix: Floats, prices: Floats, each: int, floor: float = 0.0) -> list[Subset]:
    """Up to `each` of every size, by description length. The target is the last column.

    `prices` are in nats, and a sum of squares below `floor` gains nothing.
    """
    rows, usable = len(matrix), np.asarray(np.isfinite(matrix).all(axis=0))
    matrix = np.where(usable, matrix, 0)
    peaks = np.abs(matrix).max(axis=0).clip(1e-300)
    lengths = np.linalg.norm(matrix / peaks, axis=0).clip(1) * peaks
    factor = np.asarray(np.linalg.qr(matrix / lengths, "r"))
    floor = floor / max(lengths[-1] ** 2, 1e-300) + EXACT

    def solved(columns: tuple[int, ...]) -> Subset:
        chosen = list(columns)
        solution = np.linalg.lstsq(factor[:, chosen], factor[:, -1], rcond=None)[0]
        squares = np.square(factor[:, -1] - factor[:, chosen] @ solution).sum()
        nats = rows / 2 * np.log(squares + floor) + prices[chosen].sum()
        return Subset(float(nats), columns, solution * lengths[-1] / lengths[chosen])

    beam: list[tuple[int, ...]] = [()]
    found: dict[tuple[int, ...], Subset] = {}
    left = factor[None]  # what each member of the beam leaves of every column
    for _ in range(min(MOST_TERMS, rows // 3)):
        squares = np.einsum("bij,bij->bj", left, left)
        explained = np.einsum("bij,bi->bj", left[..., :-1], left[..., -1]) ** 2 / squares[:, :-1].clip(
            INDEPENDENT
        )
        spent = np.array([prices[list(columns)].sum() for columns in beam])[:, None] + prices
        nats = rows / 2 * np.log((squares[:, -1:] - explained).clip(0) + floor) + spent
        nats[squares[:, :-1] <= INDEPENDENT] = np.inf
        grown: dict[tuple[int, ...], tuple[int, int]] = {}
        for place in np.argsort(nats, axis=None)[: 4 * BEAM].tolist():
            parent, column = divmod(place, len(prices))
            if nats[parent, column] < np.inf and len(grown) < BEAM:
                grown.setdefault(tuple(sorted((*beam[parent], column))), (parent, column))
        if not grown:
            break
        beam, (parents, columns) = list(grown), np.transpose(list(grown.values()))
        directions = left[parents, :, columns] / np.sqrt(squares[parents, columns])[:, None]
        left = left[parents] - directions[..., None] * (directions[:, None] @ left[parents])
        found |= {columns: solved(columns) for columns in beam[:each]}

    # Terms that mostly cancel help only together, so that no forward search meets them.
    affordable = len(prices) < min(rows / 2, MOST_ELIMINATED)
    for kept in (beam[0], tuple(np.flatnonzero(usable[:-1]).tolist()) if affordable else ()):
        while len(kept) > 1:
            inverse = np.linalg.pinv(factor[:, list(kept)], rcond=1e-12)
            losses = (inverse @ factor[:, -1]) ** 2 / np.square(inverse).sum(axis=1).clip(1e-300)
            kept = tuple(np.delete(kept, np.argmin(losses)).tolist())
            found |= {kept: solved(kept)} if len(kept) <= MOST_TERMS else {}
    return sorted(found.values(), key=lambda subset: subset.nats)

"""Categorical columns, dictionary-encoded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats

Rows: TypeAlias = NDArray[np.intp]

NO_LABEL = -1


@dataclass(frozen=True)
class Category:
    """Each row's place among the labels, which are distinct, all in use, and in order of first appearance."""

    codes: Rows  # NO_LABEL where the cell is empty
    labels: tuple[str, ...]  # as they were written

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        places = {"": NO_LABEL}
        codes = np.fromiter((places.setdefault(text, len(places) - 1) for text in texts), np.intp)
        return cls(codes, tuple(places)[1:])

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        """Whole numbers are written without a point."""
        distinct, codes = np.unique(values + 0.0, return_inverse=True)
        labels = tuple(repr(value).removesuffix(".0") for value in distinct.tolist())
        return cls(np.where(np.isnan(values), NO_LABEL, codes), labels).take(slice(None))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One label for each combination, such as "north/tea". A row needs a label in every part."""
        whole = parts[0]
        for part in parts[1:]:
            known = (whole.codes != NO_LABEL) & (part.codes != NO_LABEL)
            pairs, places = np.unique(
                (whole.codes * len(part.labels) + part.codes)[known], return_inverse=True
            )
            lefts, rights = np.divmod(pairs, max(len(part.labels), 1))
            labels = [
                f"{whole.labels[left]}/{part.labels[right]}"
                for left, right in zip(lefts, rights, strict=True)
            ]
            codes = np.full(len(known), NO_LABEL)
            codes[known] = places
            whole = cls(codes, tuple(labels)).take(slice(None))
        return whole

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows | NDArray[np.bool_] | slice) -> Self:
        """These rows, without the labels that none of them has."""
        codes = self.codes[rows]
        firsts = np.full(len(self.labels) + 1, len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        used = np.argsort(firsts[:-1], kind="stable")[: np.count_nonzero(firsts[:-1] < len(codes))]
        places = np.full(len(firsts), NO_LABEL)
        places[used] = np.arange(len(used))
        return type(self)(places[codes], tuple(self.labels[code] for code in used.tolist()))

    def codes_among(self, labels: Iterable[str]) -> Rows:
        """Each row's place among other labels, such as those that a model knows, or else NO_LABEL."""
        places = {label: place for place, label in enumerate(labels)}
        return np.array([*(places.get(label, NO_LABEL) for label in self.labels), NO_LABEL])[self.codes]

    def rows_by_label(self) -> dict[str, Rows]:
        order = np.argsort(self.codes, kind="stable")
        starts = np.searchsorted(self.codes[order], np.arange(len(self.labels)))
        return dict(zip(self.labels, np.split(order, starts)[1:], strict=True))

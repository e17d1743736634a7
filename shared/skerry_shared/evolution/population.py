"""Chromosomes in bulk, as every agent sees them: traits that it can read, and genomes that it cannot."""

import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from skerry_shared.limits import MAX_POPULATION, MAX_POPULATION_BYTES
from skerry_shared.record import Floats

DESCRIPTOR_LENGTH = 8
NOBODY = -1

TRAITS = np.dtype(
    [
        ("cost", "<f8"),  # lower is better: the log of the error, plus a price for size
        ("key", "<u8"),  # equivalent genomes share it
        ("size", "<i4"),
        ("niche", "<i4"),  # chromosomes compete for survival within a (size, niche) cell
        ("parent", "<i4"),  # the row of the batch that this one was made from
        ("origin", "<i4"),  # the island that sent it out
        ("born", "<i4"),  # the generation in which it joined its island
        ("partial", "?"),  # a partial solution: it breeds, but ranks after every answer and never leaves
        ("descriptor", "<f4", (DESCRIPTOR_LENGTH,)),  # behaviour, on a scale where 1 apart is very different
    ],
    align=True,
)
_FARTHEST = 1e3
_FOOTER = struct.Struct("<IIH")  # chromosomes, bytes in a genome, and bytes in the names of the metrics


@dataclass(frozen=True, slots=True)
class Population:
    traits: NDArray[np.void]
    genomes: NDArray[np.uint8]  # one row of bytes for each chromosome
    metrics: Mapping[str, Floats] = field(default_factory=dict)  # a kind's own figures, one for each row

    @classmethod
    def of(
        cls, genomes: NDArray[Any], metrics: Mapping[str, ArrayLike] | None = None, **traits: ArrayLike
    ) -> Self:
        """Wrap genomes of any dtype, one for each index of the first axis, with the named traits."""
        rows = np.zeros(len(genomes), TRAITS)
        rows["parent"] = rows["origin"] = NOBODY
        for name, values in traits.items():
            rows[name] = values
        width = genomes.itemsize * int(np.prod(genomes.shape[1:]))
        return cls(
            rows,
            np.ascontiguousarray(genomes).reshape(-1).view(np.uint8).reshape(len(rows), width),
            {name: np.full(len(rows), values, np.float64) for name, values in (metrics or {}).items()},
        )

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, TRAITS), np.zeros((0, 0), np.uint8))

    def genes(self, dtype: DTypeLike) -> NDArray[Any]:
        """The genomes as rows of `dtype`, without a copy."""
        return self.genomes.view(dtype)

    @property
    def cost(self) -> Floats:
        return self.traits["cost"]

    def metric(self, name: str) -> Floats:
        """A metric of each chromosome, NaN for one that was made without it."""
        return self.metrics[name] if name in self.metrics else np.full(len(self), np.nan)

    def answers(self) -> "Population":
        """The chromosomes that are not partial solutions."""
        partial = self.traits["partial"]
        return self[~partial] if partial.any() else self

    def descriptors(self) -> Floats:
        """The descriptors, held to a range in which distances stay finite."""
        capped = np.fmin(self.traits["descriptor"], _FARTHEST, dtype=np.float64)
        return np.asarray(np.fmax(capped, -_FARTHEST))

    def __len__(self) -> int:
        return len(self.traits)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Population":
        metrics = {name: values[rows] for name, values in self.metrics.items()}
        if isinstance(rows, slice):
            return Population(self.traits[rows], self.genomes[rows], metrics)
        chosen = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return Population(self.traits.take(chosen), self.genomes.take(chosen, axis=0), metrics)

    def __add__(self, other: "Population") -> "Population":
        if not len(self) or not len(other):
            return self if len(self) else other
        # Joined as bytes: NumPy would copy records one field at a time.
        traits = np.concatenate([self.traits.view(np.uint8), other.traits.view(np.uint8)]).view(TRAITS)
        metrics = {
            name: np.concatenate([self.metric(name), other.metric(name)])
            for name in {**self.metrics, **other.metrics}
        }
        return Population(traits, np.concatenate([self.genomes, other.genomes]), metrics)

    def pack(self) -> bytes:
        names = "".join(f"{name}\n" for name in self.metrics).encode()
        arrays = [self.traits, *self.metrics.values(), self.genomes]
        content = b"".join(array.tobytes() for array in arrays)
        return zlib.compress(content + names + _FOOTER.pack(*self.genomes.shape, len(names)), level=1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """The reverse of `pack`; no bytes are no chromosomes. Anything else raises ValueError."""
        if not packed:
            return cls.empty()
        try:
            raw = bytearray(zlib.decompressobj().decompress(packed, MAX_POPULATION_BYTES))
            end = len(raw) - _FOOTER.size
            count, width, name_bytes = _FOOTER.unpack(raw[end:])
            names = raw[end - name_bytes : end].decode().splitlines()
        except (zlib.error, struct.error) as error:
            raise ValueError("a population is damaged") from error
        start = count * (TRAITS.itemsize + 8 * len(names))
        if count > MAX_POPULATION or end - name_bytes != start + count * width:
            raise ValueError("a population is damaged or too large")
        metrics = np.frombuffer(raw, "<f8", len(names) * count, count * TRAITS.itemsize)
        return cls(
            np.frombuffer(raw, TRAITS, count),
            np.frombuffer(raw, np.uint8, count * width, start).reshape(count, width),
            dict(zip(names, metrics.reshape(len(names), count), strict=True)),
        )

"""Chromosomes in bulk, as every agent sees them: traits that it can read, and genomes that it cannot."""

import struct
import zlib
from dataclasses import dataclass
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
        ("born", "<i8"),  # the generation in which it joined its island
        ("descriptor", "<f4", (DESCRIPTOR_LENGTH,)),  # behaviour, on a scale where 1 apart is very different
    ]
)
_FARTHEST = 1e3
_HEADER = struct.Struct("<II")  # chromosomes, and bytes in a genome


@dataclass(frozen=True, slots=True)
class Population:
    traits: NDArray[np.void]
    genomes: NDArray[np.uint8]  # one row of bytes for each chromosome

    @classmethod
    def of(cls, genomes: NDArray[Any], **traits: ArrayLike) -> Self:
        """Wrap genomes of any dtype, one for each index of the first axis, with the named traits."""
        rows = np.zeros(len(genomes), TRAITS)
        rows["parent"] = rows["origin"] = NOBODY
        for name, values in traits.items():
            rows[name] = values
        width = genomes.itemsize * int(np.prod(genomes.shape[1:]))
        return cls(rows, np.ascontiguousarray(genomes).reshape(-1).view(np.uint8).reshape(len(rows), width))

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, TRAITS), np.zeros((0, 0), np.uint8))

    def genes(self, dtype: DTypeLike) -> NDArray[Any]:
        """The genomes as rows of `dtype`, without a copy."""
        return self.genomes.view(dtype)

    @property
    def cost(self) -> Floats:
        return self.traits["cost"]

    def descriptors(self) -> Floats:
        """The descriptors, held to a range in which distances stay finite."""
        capped = np.fmin(self.traits["descriptor"], _FARTHEST, dtype=np.float64)
        return np.asarray(np.fmax(capped, -_FARTHEST))

    def __len__(self) -> int:
        return len(self.traits)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Population":
        if isinstance(rows, slice):
            return Population(self.traits[rows], self.genomes[rows])
        chosen = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return Population(self.traits.take(chosen), self.genomes.take(chosen, axis=0))

    def __add__(self, other: "Population") -> "Population":
        if not len(self) or not len(other):
            return self if len(self) else other
        # Joined as bytes: NumPy would copy records one field at a time.
        traits = np.concatenate([self.traits.view(np.uint8), other.traits.view(np.uint8)]).view(TRAITS)
        return Population(traits, np.concatenate([self.genomes, other.genomes]))

    def pack(self) -> bytes:
        header = _HEADER.pack(*self.genomes.shape)
        return zlib.compress(header + self.traits.tobytes() + self.genomes.tobytes(), level=1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """The reverse of `pack`; no bytes are no chromosomes. Anything else raises ValueError."""
        if not packed:
            return cls.empty()
        try:
            raw = bytearray(zlib.decompressobj().decompress(packed, MAX_POPULATION_BYTES))
            count, width = _HEADER.unpack_from(raw)
        except (zlib.error, struct.error) as error:
            raise ValueError("a population is damaged") from error
        start = _HEADER.size + count * TRAITS.itemsize
        if count > MAX_POPULATION or len(raw) != start + count * width:
            raise ValueError("a population is damaged or too large")
        traits = np.frombuffer(raw, TRAITS, count, _HEADER.size)
        return cls(traits, np.frombuffer(raw, np.uint8)[start:].reshape(count, width))

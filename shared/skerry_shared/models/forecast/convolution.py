"""Sixteen blocks of a series filtered at once: eight inverse transforms in lanes, two blocks in each.

With SciPy's or NumPy's transform a scan took twice as long.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.simd import LANES, load, store
from skerry_shared.models.forecast.nearest import Singles
from skerry_shared.record import Floats

REAL, IMAGINARY = 0, 1
GROUP = 2 * LANES  # blocks

Complexes: TypeAlias = tuple[Any, Any]  # the lanes of their real and imaginary parts


class Transform:
    """Spectra are in single precision and in bit-reversed order, as the butterflies take them."""

    def __init__(self, length: int) -> None:
        """`length` is a power of four."""
        self._order = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.reshape(-1)
        self.turns = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)

    def of_blocks(self, blocks: Floats) -> Singles:
        """Whole groups of blocks as (groups, frequencies, parts, lanes)."""
        parts = blocks.reshape(-1, 2, LANES, len(self._order)).astype(np.float32)
        spectra = np.fft.fft(parts[:, REAL] + 1j * parts[:, IMAGINARY], norm="forward")[..., self._order]
        return np.ascontiguousarray(np.stack([spectra.real, spectra.imag], axis=1).transpose(0, 3, 1, 2))

    def of_filters(self, filters: Floats) -> NDArray[np.complex64]:
        return np.ascontiguousarray(np.fft.fft(filters, len(self._order))[:, self._order], np.complex64)


@subroutine
def _times(rows: Singles, row: int, factor: complex) -> Complexes:
    real, imaginary = load(rows, row, REAL), load(rows, row, IMAGINARY)
    return real * factor.real - imaginary * factor.imag, real * factor.imag + imaginary * factor.real


@subroutine
def _put_sum_and_difference(rows: Singles, row: int, apart: int, first: Complexes, second: Complexes) -> None:
    for part in (REAL, IMAGINARY):
        store(rows, row, part, first[part] + second[part])
        store(rows, row + apart, part, first[part] - second[part])


@subroutine
def convolve(
    spectra: Singles, response: NDArray[np.complex64], turns: NDArray[np.complex64], out: Singles
) -> None:
    """Leave in `out[row, part, lane]` the circular convolution of one group's blocks with a filter."""
    for row in range(len(out)):
        real, imaginary = _times(spectra, row, response[row])
        store(out, row, REAL, real)
        store(out, row, IMAGINARY, imaginary)
    quarter = 1
    while quarter < len(out):
        stride = len(out) // (4 * quarter)
        for start in range(0, len(out), 4 * quarter):
            for offset in range(quarter):
                row, turn = start + offset, offset * stride
                a_real, a_imag = load(out, row, REAL), load(out, row, IMAGINARY)
                b_real, b_imag = _times(out, row + quarter, turns[np.uintp(2 * turn)])
                c_real, c_imag = _times(out, row + 2 * quarter, turns[np.uintp(turn)])
                d_real, d_imag = _times(out, row + 3 * quarter, turns[np.uintp(3 * turn)])
                sums = (a_real + b_real, a_imag + b_imag), (c_real + d_real, c_imag + d_imag)
                differences = (a_real - b_real, a_imag - b_imag), (d_imag - c_imag, c_real - d_real)
                _put_sum_and_difference(out, row, 2 * quarter, *sums)
                _put_sum_and_difference(out, row + quarter, 2 * quarter, *differences)
        quarter *= 4

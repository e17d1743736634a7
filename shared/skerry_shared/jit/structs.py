"""Records with named fields, which kernels pass as one pointer."""

from typing import Annotated, Any, ClassVar, Self, TypeAlias, cast

import numpy as np

Int: TypeAlias = Annotated[int, np.int64]
Real: TypeAlias = Annotated[float, np.float64]
Bool: TypeAlias = Annotated[bool, np.bool_]

CACHE_LINE = 64


class Struct:
    """Declares a NumPy record. Each field is `Annotated[its type, its dtype, perhaps a shape]`."""

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        fields = [(name, *hint.__metadata__) for name, hint in cls.__annotations__.items()]
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))

    @classmethod
    def blank(cls) -> Self:
        """A record of zeros that starts on a cache line."""
        memory = np.zeros(cls.dtype.itemsize + CACHE_LINE, np.uint8)
        return cast(Self, np.ndarray(1, cls.dtype, memory, -memory.ctypes.data % CACHE_LINE)[0])

"""The decorators that compile a function with Numba's `njit`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from skerry_shared.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The fast-math flags that still let NaN and infinity through, since a bad candidate scores as one.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}

# Numba's private options and classes are used only on the releases that they were tested on.
SHORTCUTS = numba.version_info.short in {(0, 68)} and not numba.config.DISABLE_JIT
UNWRAPPED = {"no_cpython_wrapper": True} if SHORTCUTS else {}  # for code that Python never calls


def compiler(cache: bool = True, **options: Any) -> Callable[[Function], Function]:
    """A decorator that compiles to code which releases the interpreter; `options` go to Numba."""
    private = {"no_cfunc_wrapper": True} if SHORTCUTS else {}
    jit = numba.njit(**{"nogil": True, "error_model": "numpy", "fastmath": FAST_MATH, **private, **options})

    def compiled(function: Function) -> Function:
        dispatcher = jit(function)
        if cache:
            dispatcher._cache = _cache_class()(dispatcher)
            dispatcher.compile = dispatcher._cache.compile
        return cast(Function, dispatcher)

    return compiled


def _cache_class() -> type[KernelCache]:
    if not SHORTCUTS:
        return KernelCache
    from skerry_shared.jit.deferred_loading import DeferringCache

    return DeferringCache


kernel = compiler()
"""For a function that Python calls."""

lean_kernel = compiler(_nrt=False) if SHORTCUTS else kernel
"""For one that allocates nothing, so that neither it nor its subroutines need count references."""


def subroutine(function: Function) -> Function:
    """For a function that only compiled code calls. It is cached within its callers."""
    if not SHORTCUTS:
        return compiler(cache=False)(function)
    from skerry_shared.jit.deferred_linking import link_only

    return cast(Function, link_only(compiler, function))

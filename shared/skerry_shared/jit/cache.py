"""A content-addressed cache of machine code, in which anything that goes wrong is a miss.

Numba's own cache watches only the kernel's file, has no lock, and fails on a full disk or a cut index.
Here a file's name holds all that its code depends on, and a checksum. There is no index to go stale.
Of several processes that miss the same kernel, one compiles it and the others wait.
"""

import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

UNUSED_SECONDS = 30 * 86_400
LONGEST_WAIT = 180.0  # seconds; the process that compiles may have been suspended
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Takes the place of a dispatcher's cache. A release of Numba that it does not fit only compiles more."""

    def __init__(self, dispatcher: Any) -> None:
        self._function = dispatcher.py_func
        # Read now: an upgrade may replace the files under a running worker.
        self._sources = _sources(self._function.__module__) + _sources(type(self).__module__)
        self._compile: Callable[[Any], Any] = dispatcher.compile
        self._locks = ExitStack()

    def compile(self, signature: Any) -> Any:
        """The dispatcher's own, which loads, or compiles and saves. A lock that a miss took ends with it."""
        with global_compiler_lock, ExitStack() as self._locks:
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            name = self._name(signature, context.codegen())
            if not (path := _intact(name)):
                from filelock import FileLock

                self._locks.enter_context(FileLock(_folder() / f"{name}.lock", LONGEST_WAIT))
            if path := path or _intact(name):
                return self._rebuilt(context, _files()._load_data(path.name))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if compiled.library.has_dynamic_globals:  # addresses, which hold in this process alone
                return
            folder = _folder()
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / f"{self._function.__name__}-{secrets.token_hex(8)}.draft"
            _files()._save_data(draft.name, self._reduced(compiled))
            name = self._name(signature, compiled.codegen)
            draft.replace(folder / f"{name}.{_digest(draft.read_bytes())}.nbc")
            for path in folder.glob(f"{self._function.__name__}-*"):
                if max((status := path.stat()).st_atime, status.st_mtime) < time.time() - UNUSED_SECONDS:
                    path.unlink()

    def _reduced(self, compiled: Any) -> tuple[Any, ...]:
        return tuple(compiled._reduce())

    def _rebuilt(self, context: Any, reduced: tuple[Any, ...]) -> Any:
        context.refresh()
        return caching.compiler.CompileResult._rebuild(context, *reduced)

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        kernel = (function.__module__, function.__qualname__, function.__code__.co_firstlineno, signature)
        tools = (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
        facts = (kernel, self._sources, tools, codegen.magic_tuple())
        return f"{function.__name__}-{_digest(repr(facts).encode())}"


def _folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("skerry", appauthor=False)) / "kernels"


def _intact(name: str) -> Path | None:
    paths = _folder().glob(f"{name}.*.nbc")
    return next((path for path in paths if path.suffixes[-2] == f".{_digest(path.read_bytes())}"), None)


def _files() -> Any:
    return caching.IndexDataCacheFile(str(_folder()), "", None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@cache
def _sources(module: str) -> list[str]:
    """The digests of a module and of all that it imports from its own package and from this one."""
    packages = {name.partition(".")[0] for name in (module, __name__)}
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imports = _read(name)
            waiting += [other for other in imports if other.partition(".")[0] in packages]
    return sorted(found.values())


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Its digest, and the modules that it imports."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imports = []
    for origin, names in _IMPORT.findall(source):
        imports += [origin, *(origin + b"." + name for name in re.findall(rb"\w+", names))]
    return _digest(source), [name for name in map(bytes.decode, imports) if name in sys.modules]

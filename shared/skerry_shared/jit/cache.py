"""A content-addressed cache of machine code, in which anything that goes wrong is a miss.

Numba's own cache watches only the kernel's file, has no lock, and fails on a full disk or a cut index.
Here a file's name holds all that its code depends on, and a checksum. There is no index to go stale.
"""

import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching
from platformdirs import user_cache_path

UNUSED_SECONDS = 30 * 86_400
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Takes the place of a dispatcher's cache. A release of Numba that it does not fit only compiles more."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Read now: an upgrade may replace the files under a running worker.
        self._sources = _sources(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            context.refresh()
            for path in _folder().glob(f"{self._name(signature, context.codegen())}.*.nbc"):
                if path.suffixes[-2] == f".{_digest(path.read_bytes())}":
                    return caching.compiler.CompileResult._rebuild(context, *_files()._load_data(path.name))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if compiled.library.has_dynamic_globals:  # addresses, which hold in this process alone
                return
            folder = _folder()
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / f"{self._function.__name__}-{secrets.token_hex(8)}.draft"
            _files()._save_data(draft.name, compiled._reduce())
            name = self._name(signature, compiled.codegen)
            draft.replace(folder / f"{name}.{_digest(draft.read_bytes())}.nbc")
            for path in folder.glob(f"{self._function.__name__}-*"):
                if max((status := path.stat()).st_atime, status.st_mtime) < time.time() - UNUSED_SECONDS:
                    path.unlink()

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        kernel = (function.__module__, function.__qualname__, function.__code__.co_firstlineno, signature)
        tools = (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
        facts = (kernel, self._sources, tools, codegen.magic_tuple())
        return f"{function.__name__}-{_digest(repr(facts).encode())}"


def _folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("skerry", appauthor=False)) / "kernels"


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

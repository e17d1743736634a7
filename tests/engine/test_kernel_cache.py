import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

OUTER = """from skerry_shared.jit.decorators import kernel
from toy_kernels import inner

@kernel
def outer():
    return inner.value()
"""
INNER = "from skerry_shared.jit.decorators import subroutine\n@subroutine\ndef value():\n    return {}\n"
MAIN = """import toy_kernels.unrelated
from toy_kernels.outer import outer
print(outer(), len(outer.stats.cache_hits))
"""
CALLEE = """import numpy as np
from skerry_shared.jit.decorators import kernel

@kernel
def outer():
    return inner(np.int64(3))

@kernel
def inner(count):
    return len(np.empty(count))
"""
CALLER = """import numba
from toy_kernels.outer import inner, outer
try:
    inner(-1)
except ValueError:
    print(outer(), numba.njit(lambda count: 2 * inner(count))(6), len(inner.stats.cache_hits))
"""
HIT, MISS = 1, 0


@pytest.fixture
def package(tmp_path):
    (package := tmp_path / "toy_kernels").mkdir()
    for name, text in {"__init__": "", "unrelated": "", "outer": OUTER, "inner": INNER.format(1)}.items():
        (package / f"{name}.py").write_text(text)
    return package


def run(package, script=MAIN, **variables):
    variables = {**os.environ, "NUMBA_CACHE_DIR": str(package.parent / "cache"), **variables}
    command = [sys.executable, "-B", "-c", script]
    return tuple(map(int, subprocess.check_output(command, cwd=package.parent, env=variables).split()))


def test_a_kernel_is_compiled_again_only_when_what_it_imports_has_changed(package):
    assert run(package) == (1, MISS)
    (package / "unrelated.py").write_text("changed = True")
    assert run(package) == (1, HIT)
    (package / "inner.py").write_text(INNER.format(2))
    assert run(package) == (2, MISS)


def test_damaged_code_is_a_miss_and_is_replaced(package):
    run(package)
    (path,) = package.parent.glob("cache/kernels/*.nbc")
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 1
    path.write_bytes(content)
    assert [run(package), run(package)] == [(1, MISS), (1, HIT)]


def test_two_models_of_processor_share_a_folder_but_no_code(package):
    assert [run(package), run(package, NUMBA_CPU_NAME="generic"), run(package)] == [(1, MISS)] * 2 + [
        (1, HIT)
    ]


def test_a_folder_that_cannot_be_written_is_a_miss(package):
    (package.parent / "cache").write_text("a file stands in the folder's place")
    assert run(package) == (1, MISS)


def test_of_processes_that_miss_a_kernel_together_one_compiles_it(package):
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(run, [package] * 2)) == [(1, MISS), (1, HIT)]


def test_a_cached_kernel_allocates_raises_and_serves_a_new_caller(package):
    (package / "outer.py").write_text(CALLEE)
    assert run(package) == (3, MISS)
    assert run(package, script=CALLER) == (3, 12, HIT)

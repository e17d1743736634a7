"""How long files take to read, and in how much memory: `python -m benchmarks.files`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

# Each runs in a new process, so that imports count. NumPy and pydantic are loaded by any command.
READERS = {
    "skerry": "from skerry.tables import as_table; as_table(path)",
    "pandas": "import pandas; pandas.read_csv(path, sep=separator, decimal=mark)",
}
PROBE = """
import json, re, sys, time
import skerry_shared.data.table
path, separator, mark = sys.argv[1:]
start = time.perf_counter()
{reader}
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())
print(json.dumps([time.perf_counter() - start, int(peak[1]) / 1024]))
"""
CASES = [  # rows, columns, separator, decimal mark, with dates
    (100, 3, ",", ".", False),
    (1_000_000, 10, ",", ".", False),
    (432_000, 16, ",", ".", False),
    (432_000, 16, ";", ",", True),
]


def main() -> None:
    print("| file | MB | " + " | ".join(f"{name}: s | peak MB" for name in READERS) + " |")
    print("| --- " * (2 + 2 * len(READERS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for rows, columns, separator, mark, dated in CASES:
            frame = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(8))
            if dated:
                frame = frame.with_columns(when=np.datetime64("2024-01-01", "ms") + 200 * np.arange(rows))
            frame.write_csv(path, separator=separator, decimal_comma=mark == ",")
            cells = [
                f"{rows:,} x {columns}" + ", dates, decimal commas" * dated,
                f"{path.stat().st_size / 1e6:.0f}",
            ]
            for reader in READERS.values():
                command = [sys.executable, "-c", PROBE.format(reader=reader), str(path), separator, mark]
                seconds, memory = json.loads(subprocess.check_output(command))
                cells += [f"{seconds:.2f}", f"{memory:.0f}"]
            print("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()

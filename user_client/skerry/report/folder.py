"""Writing files without losing any. A folder is checked before the search, so that no search is wasted."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from skerry.report.predictions import as_csv, saved
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.limits import MIB
from skerry_shared.protocol.results import Result

RESULT, PREDICTIONS, REPORT = FILES = ("result.json", "predictions.csv", "report.html")
MAX_RESULT_BYTES = 512 * MIB


def check(out: Path, overwrite: bool) -> None:
    """Refuse a folder that `save` could not fill."""
    for name in FILES:
        check_file(out / name, overwrite)


def check_file(path: Path, overwrite: bool) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give --out another name")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} already exists; give --out another name, or add --overwrite")
        nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder; give --out another name")
        probe = _draft(nearest)  # tempfile would retry for ever in a protected folder on Windows
        probe.touch(exist_ok=False)
        probe.unlink()
        if os.name == "nt" and path.exists():
            path.open("r+b").close()  # it fails while another program, such as Excel, has the file open
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); give --out another name") from None


def save(result: Result, out: Path, table: Table | None, overwrite: bool = False) -> Path:
    """Fill `out`, or the folder that `save_result` takes in its place, and return it."""
    out = save_result(result, out, overwrite)  # first, because the rest can be made from it
    write(out / PREDICTIONS, as_csv(saved(result, table)))
    from skerry.report.page import report  # not before it is needed: `predict` and `export` load results too

    write(out / REPORT, report(result))
    return out


def save_result(result: Result, out: Path, overwrite: bool) -> Path:
    """Write result.json alone in `out`, or in a new folder inside it if `out` is no longer free."""
    if overwrite:
        with suppress(PermissionError):  # on Windows, the file is open
            for name in (PREDICTIONS, REPORT):
                (out / name).unlink(missing_ok=True)  # no part of an earlier result may pass for this one's
    if any(os.path.lexists(out / name) for name in ((PREDICTIONS, REPORT) if overwrite else FILES)):
        out /= secrets.token_hex(6)
    write(out / RESULT, result.to_json() + "\n")
    return out


def _draft(folder: Path) -> Path:
    return folder / f".skerry-{secrets.token_hex(6)}"


def write(path: Path, text: str) -> None:
    """The file is either whole or as it was, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(path.parent)
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> Result:
    """The result in a file, or in the folder that `--out` filled."""
    path = path / RESULT if path.is_dir() else path
    try:
        with path.open("rb") as file:
            content = file.read(MAX_RESULT_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read {path} ({error.strerror}); name a result.json that --out saved"
        ) from None
    if len(content) > MAX_RESULT_BYTES:
        raise InputError(f"{path} has over {MAX_RESULT_BYTES:,} bytes; name a result.json that --out saved")
    result = Result.from_json(content, str(path))
    if result.findings is None:
        raise InputError(f"{path} holds no model (the job's status is {result.status}); run the job again")
    try:
        result.asked()
    except InputError as error:
        raise InputError(f"{path} is damaged (in its job, {error}); save the result again") from None
    return result

"""The cluster's only lasting state: jobs, checkpoints, data and results, in one SQLite file."""

import hashlib
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skerry_agents.cluster.job import OpenJob
from skerry_agents.cluster.job_state import Archipelago, JobState
from skerry_agents.cluster.schema_migration import MIGRATIONS
from skerry_shared.errors import InputError, SkerryError
from skerry_shared.limits import MIB
from skerry_shared.protocol.messages.blobs import Blob, PutChunk
from skerry_shared.protocol.messages.commands import Ending, JobPage, JobSpec, Progress

SCHEMA_VERSION = 3
PAGE = 200
ORPHAN_SECONDS = 3600  # an upload that no job has claimed by then was abandoned
RESERVE_BYTES = 64 * MIB  # new jobs may not use it up, so that open ones can end and old ones be deleted

SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, owner TEXT, spec TEXT);
CREATE INDEX jobs_by_owner ON jobs (owner);
CREATE TABLE open_jobs (job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE, state TEXT);
CREATE TABLE archipelagos (
    job TEXT REFERENCES open_jobs ON DELETE CASCADE, number INTEGER, state TEXT, PRIMARY KEY (job, number)
);
CREATE TABLE results (
    job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE, progress TEXT, ending TEXT
);
CREATE TABLE blobs (digest TEXT, size INTEGER, whole INTEGER, touched REAL, PRIMARY KEY (digest, size));
CREATE TABLE chunks (
    digest TEXT, size INTEGER, number INTEGER, content BLOB, PRIMARY KEY (digest, size, number),
    FOREIGN KEY (digest, size) REFERENCES blobs ON DELETE CASCADE
);
CREATE TABLE claims (job TEXT REFERENCES jobs (id) ON DELETE CASCADE, digest TEXT, PRIMARY KEY (job, digest));
CREATE INDEX claims_by_digest ON claims (digest);
CREATE TABLE deleted (job TEXT PRIMARY KEY, touched REAL);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

# A second cluster agent on the same file would work from stale jobs. Zeroing deleted data needs free disk.
# macOS flushes the drive only with fullfsync.
SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = FAST;
BEGIN EXCLUSIVE;
COMMIT;
"""

DELETE_UNCLAIMED = "DELETE FROM blobs WHERE digest = ? AND digest NOT IN (SELECT digest FROM claims)"


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        """Open the store in `folder`, or one in memory that ends with the process."""
        self._folder = folder
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            path = folder / "cluster.sqlite" if folder else ":memory:"
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            self._db.executescript(SETTINGS)
            version = self._pragma("user_version")
            if version > SCHEMA_VERSION:
                self._db.close()
                raise SkerryError(
                    f"the store in {folder} has schema {version}, and this release reads up to "
                    f"{SCHEMA_VERSION}; upgrade skerry, or give another --state"
                )
            if version == 0:
                self._db.executescript(SCHEMA)
            for earlier in range(version or SCHEMA_VERSION, SCHEMA_VERSION):
                MIGRATIONS[earlier](self._db)
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another cluster agent is using it" if busy else error
            raise SkerryError(f"cannot open the store in {folder} ({cause}); give another --state") from None

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[None]:
        """Without `flush`, a commit outlives the process, but until the next flush not a power cut."""
        try:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            with self._db:
                yield
        except sqlite3.OperationalError as error:
            raise SkerryError(
                f"the cluster cannot write its store ({error}); free space on its disk"
            ) from None

    def require_room(self, size: int) -> None:
        """Refuse `size` new bytes unless they leave the reserve free."""
        if self._folder:
            reusable = self._pragma("freelist_count") * self._pragma("page_size")
            if shutil.disk_usage(self._folder).free + reusable < size + RESERVE_BYTES:
                raise SkerryError(
                    "the cluster's disk is too full for this job; free space, or `skerry delete` old jobs"
                )

    def put_spec(self, job: str, spec: JobSpec) -> None:
        """A part that waits to start has only this row."""
        self._db.execute(
            "INSERT INTO jobs (id, owner, spec) VALUES (?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET spec = excluded.spec",
            (job, job.partition(".")[0], spec.model_dump_json()),
        )

    def open(self, job: OpenJob) -> None:
        self._db.execute("INSERT INTO open_jobs VALUES (?, ?)", (job.id, job.state.model_dump_json()))
        self.claim(job.id, job.spec.data)

    def save(self, job: OpenJob) -> None:
        """A part's work counts for its parent, which is saved with it."""
        states = [(one.state.model_dump_json(), one.id) for one in {job, job.root}]
        self._db.executemany("UPDATE open_jobs SET state = ? WHERE job = ?", states)
        for number in sorted(job.unsaved):
            row = (job.id, number, job.archipelagos[number].model_dump_json())
            self._db.execute("REPLACE INTO archipelagos VALUES (?, ?, ?)", row)
        job.unsaved.clear()

    def end(self, progress: Progress, ending: Ending) -> None:
        self._db.execute("DELETE FROM open_jobs WHERE job = ?", (progress.id,))
        row = (progress.id, progress.model_dump_json(), ending.model_dump_json())
        self._db.execute("INSERT INTO results VALUES (?, ?, ?)", row)
        if ending.findings:
            self.claim(progress.id, ending.findings)

    def delete(self, job: str) -> None:
        """Forget a job with its parts, and the data and findings that no other job shares."""
        query = "SELECT digest FROM claims JOIN jobs ON job = id WHERE owner = ?"
        digests = self._db.execute(query, (job,)).fetchall()
        self._db.execute("DELETE FROM jobs WHERE owner = ?", (job,))
        self._db.executemany(DELETE_UNCLAIMED, digests)
        self._db.execute("REPLACE INTO deleted VALUES (?, ?)", (job, time.time()))

    def was_deleted(self, job: str) -> bool:
        """It is remembered for a while, so that a late copy of its Submit does not revive a job."""
        return self._db.execute("SELECT 1 FROM deleted WHERE job = ?", (job,)).fetchone() is not None

    def open_jobs(self) -> dict[str, OpenJob]:
        jobs: dict[str, OpenJob] = {}
        query = "SELECT id, owner, spec, state FROM open_jobs JOIN jobs ON job = id ORDER BY number"
        for job, owner, spec, state in self._db.execute(query):
            parent = jobs.get(owner)
            jobs[job] = OpenJob(
                JobSpec.model_validate_json(spec), JobState.model_validate_json(state), parent
            )
            if parent:
                parent.parts[job] = jobs[job]
        for job, number, text in self._db.execute(
            "SELECT job, number, state FROM archipelagos ORDER BY rowid"
        ):
            jobs[job].archipelagos[number] = Archipelago.model_validate_json(text)
        return jobs

    def spec(self, job: str) -> JobSpec | None:
        row = self._db.execute("SELECT spec FROM jobs WHERE id = ?", (job,)).fetchone()
        return JobSpec.model_validate_json(row[0]) if row else None

    def final_progress(self, job: str) -> Progress:
        return Progress.model_validate_json(self._result(job, "SELECT progress FROM results WHERE job = ?"))

    def ending(self, job: str) -> Ending:
        return Ending.model_validate_json(self._result(job, "SELECT ending FROM results WHERE job = ?"))

    def page(self, after: int, progress_of: Callable[[str], Progress]) -> JobPage:
        query = "SELECT number, id FROM jobs WHERE id = owner AND number > ? ORDER BY number LIMIT ?"
        rows = self._db.execute(query, (after, PAGE)).fetchall()
        return JobPage(
            jobs=[progress_of(job) for _, job in rows], next=rows[-1][0] if len(rows) == PAGE else None
        )

    def holds(self, blob: Blob) -> bool:
        query = "SELECT 1 FROM blobs WHERE digest = ? AND size = ? AND whole"
        return self._db.execute(query, (blob.digest, blob.size)).fetchone() is not None

    def put_chunk(self, chunk: PutChunk) -> None:
        """Store a chunk. A blob counts as held once all its chunks are there and match its hash."""
        blob, key = chunk.blob, (chunk.blob.digest, chunk.blob.size)
        if self.holds(blob):
            return
        self._db.execute(
            "INSERT INTO blobs VALUES (?, ?, 0, ?) "
            "ON CONFLICT (digest, size) DO UPDATE SET touched = excluded.touched",
            (*key, time.time()),
        )
        self._db.execute("REPLACE INTO chunks VALUES (?, ?, ?, ?)", (*key, chunk.index, chunk.content))
        (count,) = self._db.execute(
            "SELECT count(*) FROM chunks WHERE digest = ? AND size = ?", key
        ).fetchone()
        if count == blob.chunks:
            digest = hashlib.sha256()
            for index in range(count):
                digest.update(self.chunk(blob, index))
            if digest.hexdigest() == blob.digest:
                self._db.execute("UPDATE blobs SET whole = 1 WHERE digest = ? AND size = ?", key)

    def chunk(self, blob: Blob, index: int) -> bytes:
        query = "SELECT content FROM chunks WHERE digest = ? AND size = ? AND number = ?"
        row = self._db.execute(query, (blob.digest, blob.size, index)).fetchone()
        if row is None:
            raise InputError("the cluster no longer holds this job's data; it was deleted")
        return bytes(row[0])

    def claim(self, job: str, blob: Blob) -> None:
        self._db.execute("INSERT OR IGNORE INTO claims VALUES (?, ?)", (job, blob.digest))

    def release(self, job: str, blob: Blob) -> None:
        self._db.execute("DELETE FROM claims WHERE job = ? AND digest = ?", (job, blob.digest))
        self._db.execute(DELETE_UNCLAIMED, (blob.digest,))

    def sweep(self) -> None:
        long_ago = (time.time() - ORPHAN_SECONDS,)
        query = "DELETE FROM blobs WHERE touched < ? AND digest NOT IN (SELECT digest FROM claims)"
        self._db.execute(query, long_ago)
        self._db.execute("DELETE FROM deleted WHERE touched < ?", long_ago)

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    def _result(self, job: str, query: str) -> str:
        row = self._db.execute(query, (job,)).fetchone()
        if row is None:
            raise InputError(f"the cluster has no job {job!r}; `skerry jobs` lists those it has")
        return str(row[0])

"""Brings a store that an earlier release wrote up to the present schema."""

import json
import sqlite3
from contextlib import suppress

from skerry_shared.errors import InputError
from skerry_shared.protocol.kinds import job_class


def from_schema_1(db: sqlite3.Connection) -> None:
    """Start each open job again with its whole budget, since today's searchers cannot read its genomes."""
    with db:
        db.execute("DELETE FROM archipelagos")  # this begins the transaction, which the rest joins
        db.execute("DELETE FROM jobs WHERE id != owner AND owner IN (SELECT job FROM open_jobs)")
        db.execute("ALTER TABLE jobs RENAME COLUMN specs TO spec")
        query = "SELECT id, spec, state FROM jobs LEFT JOIN open_jobs ON job = id"
        for job, specs, state in db.execute(query).fetchall():
            spec = json.loads(specs)["spec"]
            if state:
                with suppress(InputError):  # a kind that this release lacks fails alone, when it is loaded
                    spec["job"] = job_class(spec["kind"]).from_format_1(spec["job"])
                db.execute("UPDATE open_jobs SET state = ? WHERE job = ?", (_restarted(state), job))
            db.execute("UPDATE jobs SET spec = ? WHERE id = ?", (json.dumps(spec), job))
        db.execute("PRAGMA user_version = 2")


def _restarted(text: str) -> str:
    state = json.loads(text)
    aborted = state["outcome"] in ("cancelled", "failed")
    kept = ["id", "submitted", *(["outcome", "failure", "bad_input"] if aborted else [])]
    return json.dumps({key: state[key] for key in kept})

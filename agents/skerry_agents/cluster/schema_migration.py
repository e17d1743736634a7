"""Brings a store that an earlier release wrote up to the present schema."""

import json
import sqlite3
from contextlib import suppress

from skerry_shared.errors import InputError
from skerry_shared.protocol.kinds import job_class


def from_schema_1(db: sqlite3.Connection) -> None:
    """Start each open job again with its whole budget, since today's searchers cannot read its genomes."""
    with db:
        db.execute("DELETE FROM archipelagos")
        query = "SELECT id, specs, state FROM open_jobs JOIN jobs ON job = id"
        for job, specs_text, state_text in db.execute(query).fetchall():
            specs, state = json.loads(specs_text), json.loads(state_text)
            for spec in (specs["spec"], *specs["parts"]):
                with suppress(InputError):  # a kind that this release lacks fails alone, when it is loaded
                    spec["job"] = spec["job"] if job_class(spec["kind"]) else {}
            fresh = {key: state[key] for key in ("id", "submitted", "parts_ended")}
            if state["outcome"] in ("cancelled", "failed"):
                fresh |= {key: state[key] for key in ("outcome", "failure", "bad_input")}
            db.execute("UPDATE jobs SET specs = ? WHERE id = ?", (json.dumps(specs), job))
            db.execute("UPDATE open_jobs SET state = ? WHERE job = ?", (json.dumps(fresh), job))
        db.execute("PRAGMA user_version = 2")

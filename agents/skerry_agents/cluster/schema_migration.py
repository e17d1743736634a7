"""Brings a store that an earlier release wrote up to the present schema."""

import base64
import json
import sqlite3
import struct
import zlib
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

# A population of schema 1 is two counts, the traits of each chromosome, and then the genomes.
HEADER_BYTES, TRAITS_BYTES = 8, 72


def from_schema_1(db: sqlite3.Connection) -> None:
    """Start each open job again with its whole budget, since today's searchers cannot read its genomes."""
    with db:
        query = "SELECT owner, state FROM jobs JOIN open_jobs ON job = id"
        with_models = {owner for owner, state in db.execute(query) if _has_a_model(json.loads(state))}
        db.execute("DELETE FROM archipelagos")  # this begins the transaction, which the rest joins
        db.execute("DELETE FROM jobs WHERE id != owner AND owner IN (SELECT job FROM open_jobs)")
        db.execute("ALTER TABLE jobs RENAME COLUMN specs TO spec")
        query = "SELECT id, spec, state FROM jobs LEFT JOIN open_jobs ON job = id"
        for job, specs, stored in db.execute(query).fetchall():
            spec = json.loads(specs)["spec"]
            if stored:
                state = json.loads(stored)
                spec["job"] |= _going_on(spec, state)
                restarted = _restarted(state) | {"migrated_with_a_model": job in with_models}
                db.execute("UPDATE open_jobs SET state = ? WHERE job = ?", (json.dumps(restarted), job))
            db.execute("UPDATE jobs SET spec = ? WHERE id = ?", (json.dumps(spec), job))
        db.execute("PRAGMA user_version = 2")


def from_schema_2(db: sqlite3.Connection) -> None:
    """Move each report that waits for its round to end from the job's row to its archipelago's.

    A dynamics job starts again, since it no longer has parts. An L-system search keeps its champions but not
    its islands, whose roles and memory have changed.
    """
    with db:
        db.execute("BEGIN")
        query = "SELECT id, owner, json_extract(spec, '$.kind'), state FROM open_jobs JOIN jobs ON job = id"
        rows = [(job, owner, kind, json.loads(state)) for job, owner, kind, state in db.execute(query)]
        with_models = {owner for _, owner, _, state in rows if _has_a_model(state)}
        for job, owner, kind, state in rows:
            for number, report in state.pop("round", {}).items():
                db.execute(
                    "UPDATE archipelagos SET state = json_set(state, '$.report', json(?)) "
                    "WHERE job = ? AND number = ?",
                    (json.dumps(report), job, int(number)),
                )
            if kind == "dynamics" and job == owner:
                db.execute("DELETE FROM jobs WHERE owner = ? AND id != owner", (job,))
                had_a_model = job in with_models or state.get("migrated_with_a_model", False)
                state = _restarted(state) | {"migrated_with_a_model": had_a_model}
            if kind == "lsystem" and not state.get("outcome"):
                db.execute("DELETE FROM archipelagos WHERE job = ?", (job,))
            db.execute("UPDATE open_jobs SET state = ? WHERE job = ?", (json.dumps(state), job))
        db.execute("PRAGMA user_version = 3")


MIGRATIONS = {1: from_schema_1, 2: from_schema_2}


def _has_a_model(state: Json) -> bool:
    return bool(state.get("champions") or state.get("parts_ended") or state.get("stages", {}).get("found"))


def _restarted(state: Json) -> Json:
    """A job that was cancelled or had failed does not search again, and is only written up."""
    kept = ["id", "submitted"]
    if state["outcome"] in ("cancelled", "failed"):
        kept += ["outcome", "failure", "bad_input", "seconds", "evaluations", "workers"]
    return {key: state[key] for key in kept}


def _going_on(spec: Json, state: Json) -> Json:
    """The options that start a job from its best so far, for the kinds whose text is the whole model."""
    job, best = spec["job"], state["improvements"][-1]["text"] if state["improvements"] else None
    if spec["kind"] == "formula" and (best or job["resumed"]):
        return {
            "start": "; ".join(filter(None, [best, job["start"]])),
            "resumed": job["resumed"] or not job["start"],  # or else the user's own would go unreported
            "unseen_below": 0.0,  # any row may have shaped it, so none can pass for held out
        }
    if spec["kind"] == "lsystem" and best:
        axiom, *rules = best.removeprefix("axiom ").split("; ")
        productions = dict(rule.split(" -> ") for rule in rules)
        return {"start": {"axiom": axiom, "rules": productions, "depth": _depth(state["champions"])}}
    return {}


def _depth(champions: str) -> int:
    """That of the best L-system: the third integer of the first genome."""
    raw = zlib.decompress(base64.urlsafe_b64decode(champions))
    (count,) = struct.unpack_from("<I", raw)
    return int(struct.unpack_from("<3q", raw, HEADER_BYTES + count * TRAITS_BYTES)[2])

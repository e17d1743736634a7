"""The cluster agent answers commands and workers. It commits first and replies after."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skerry_agents.cluster.registry import JobRegistry
from skerry_agents.cluster.scheduler import Scheduler
from skerry_agents.cluster.store import Store
from skerry_agents.runner import TICK, Agent, unexpected
from skerry_shared.errors import InputError, SkerryError
from skerry_shared.protocol.messages.blobs import Chunk, GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import (
    Cancel,
    Delete,
    GetInterim,
    GetProgress,
    GetResult,
    ListJobs,
    ListWorkers,
    Progress,
    RefreshInterim,
    Submit,
    Wanted,
    WorkerList,
)
from skerry_shared.protocol.messages.envelope import Done, Envelope, Message, Post
from skerry_shared.protocol.messages.turns import Bulletin, Sync

log = logging.getLogger(__name__)

ABSENCE_SECONDS = 3.0  # without a tick, after which the agent was frozen or cut off
SWEEP_SECONDS = 600.0
STORE_RETRY_SECONDS = 1.0
MAX_WATCHERS = 1_000


class Watcher(NamedTuple):
    job: str
    until: float
    envelope: Envelope


class ClusterAgent(Agent):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = JobRegistry(store)
        self._scheduler = Scheduler(self._registry)
        self._watchers: list[Watcher] = []
        self._ticked_at = self._swept_at = self._rests_until = -math.inf

    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        self._notice_absence(now)
        message = envelope.message
        if isinstance(message, GetProgress) and message.wait and len(self._watchers) < MAX_WATCHERS:
            self._progress(message.job)  # refuses an unknown id at once
            self._watchers.append(Watcher(message.job, now + message.wait, envelope))
            return self._answer_watchers(now)
        if isinstance(message, Bulletin):
            with self._committing(flush=False):
                self._registry.note(message.report, now)
            return []
        if isinstance(message, Sync):
            report = message.report
            changed = report is not None or not self._scheduler.knows(message.worker)
            is_checkpoint = bool(report and report.checkpoint)  # whose loss only means a turn taken again
            with self._committing(flush=not is_checkpoint):
                posts = self._scheduler.sync(message, envelope.reply_to, now)
        else:
            with self._committing():
                posts = [envelope.reply(self._answer(envelope, now))]
            changed = isinstance(message, Submit | Cancel)
        return posts + self._plan(now) if changed else posts

    def tick(self, now: float) -> list[Post]:
        if now - self._ticked_at < TICK:
            return []
        self._notice_absence(now)
        self._ticked_at = now
        return self._plan(now)

    def _notice_absence(self, now: float) -> None:
        if now - self._ticked_at > ABSENCE_SECONDS:
            self._scheduler.pardon(now)
            self._ticked_at = now - TICK

    def _plan(self, now: float) -> list[Post]:
        posts = []
        if now >= self._rests_until:
            try:
                with self._committing():
                    if now - self._swept_at > SWEEP_SECONDS:
                        self._swept_at = now
                        self._store.sweep()
                    self._scheduler.drop_silent(now)
                    posts = self._scheduler.plan(now)
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, SkerryError))
                posts, self._rests_until = [], now + STORE_RETRY_SECONDS
        return posts + self._answer_watchers(now)

    @contextmanager
    def _committing(self, *, flush: bool = True) -> Iterator[None]:
        try:
            with self._store.transaction(flush=flush):
                yield
        except InputError:  # raised before anything changes
            raise
        except Exception:
            self._registry.reload()
            raise

    def _answer(self, envelope: Envelope, now: float) -> Message:
        match envelope.message:
            case Submit() as submit:
                return self._submit(submit)
            case PutChunk() as chunk:
                self._store.put_chunk(chunk)
                return Done()
            case GetChunk(blob=blob, index=index):
                return Chunk(content=self._store.chunk(blob, index))
            case GetProgress(job=job):
                return self._progress(job)
            case GetResult(job=job):
                return self._registry.ending(job)
            case GetInterim(job=job):
                return self._registry.interim(job)
            case RefreshInterim(job=job):
                self._registry.refresh_interim(job)
                return Done()
            case Cancel(job=job):
                self._registry.cancel(job, now)
                return self._progress(job)
            case Delete(job=job):
                self._registry.delete(job)
                return Done()
            case ListJobs(after=after):
                return self._store.page(after, self._progress)
            case ListWorkers():
                return WorkerList(workers=self._scheduler.roster())
        raise unexpected(envelope)

    def _submit(self, submit: Submit) -> Message:
        if not self._registry.knows(submit):
            held = self._store.holds(submit.spec.data)
            self._store.require_room(0 if held else submit.spec.data.size)
            if not held:
                return Wanted()
            self._registry.admit(submit.job, submit.spec)
        return self._progress(submit.job)

    def _progress(self, job: str) -> Progress:
        return self._registry.progress(job, self._scheduler.compiling())

    def _answer_watchers(self, now: float) -> list[Post]:
        watchers, self._watchers = self._watchers, []
        posts = []
        for watcher in watchers:
            if watcher.job in self._registry.jobs and now < watcher.until:
                self._watchers.append(watcher)
            elif not self._store.was_deleted(watcher.job.partition(".")[0]):
                posts.append(watcher.envelope.reply(self._progress(watcher.job)))
        return posts

"""The cluster agent answers commands and workers. It commits first and replies after."""

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

from skerry_agents.cluster.registry import JobRegistry
from skerry_agents.cluster.scheduler import FRESH_SECONDS, Scheduler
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
from skerry_shared.protocol.messages.turns import Sync

log = logging.getLogger(__name__)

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
        if isinstance(message, Sync):
            posts = self._commit(lambda: self._scheduler.sync(message, envelope.reply_to, now))
            changed = message.report or len(message.held) < message.threads
        else:
            posts = self._commit(lambda: [envelope.reply(self._answer(envelope, now))])
            changed = isinstance(message, Submit | Cancel)
        return posts + self._plan(now) if changed else posts

    def tick(self, now: float) -> list[Post]:
        if now - self._ticked_at < TICK:
            return []
        self._notice_absence(now)
        self._ticked_at = now
        return self._plan(now)

    def _notice_absence(self, now: float) -> None:
        if now - self._ticked_at > FRESH_SECONDS:
            self._scheduler.pardon(now)
            self._ticked_at = now - TICK

    def _plan(self, now: float) -> list[Post]:
        def housekeeping() -> list[Post]:
            if now - self._swept_at > SWEEP_SECONDS:
                self._swept_at = now
                self._store.sweep()
            self._scheduler.drop_silent(now)
            return self._scheduler.plan(now)

        posts = []
        if now >= self._rests_until:
            try:
                posts = self._commit(housekeeping)
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, SkerryError))
                self._rests_until = now + STORE_RETRY_SECONDS
        return posts + self._answer_watchers(now)

    def _commit(self, change: Callable[[], list[Post]]) -> list[Post]:
        try:
            with self._store.transaction():
                return change()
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

"""The user agent checks clients' commands and passes them on. It keeps nothing."""

from skerry_agents.runner import Agent, unexpected
from skerry_shared.errors import InputError
from skerry_shared.limits import MAX_SPEC_BYTES
from skerry_shared.protocol.messages.blobs import GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import (
    Cancel,
    Delete,
    GetInterim,
    GetProgress,
    GetResult,
    JobSpec,
    ListJobs,
    ListWorkers,
    RefreshInterim,
    Submit,
)
from skerry_shared.protocol.messages.envelope import CLUSTER, Envelope, Post

COMMANDS = (
    Submit,
    PutChunk,
    GetChunk,
    GetProgress,
    GetResult,
    GetInterim,
    RefreshInterim,
    Cancel,
    Delete,
    ListJobs,
    ListWorkers,
)


class UserAgent(Agent):
    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        command = envelope.message
        if not isinstance(command, COMMANDS):
            raise unexpected(envelope)
        if isinstance(command, Submit):
            _check(command.spec)
        return [Post(CLUSTER, command, envelope.id, envelope.reply_to)]


def _check(spec: JobSpec) -> None:
    if len(spec.model_dump_json()) > MAX_SPEC_BYTES:
        raise InputError(f"the job's options are over the limit of {MAX_SPEC_BYTES:,} bytes; give fewer")
    if spec.load().data is not None:
        raise InputError("a job's options may not name its data, which travels by hash")
    if spec.part:
        raise InputError("a part cannot be submitted alone; submit its parent")

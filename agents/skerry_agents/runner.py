"""An agent is a function from a message and the time to messages. This connects one to a bus."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from skerry_shared.errors import InputError, SkerryError
from skerry_shared.limits import MAX_MESSAGE_BYTES
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.envelope import Envelope, MalformedError, Post, Refused, decode

log = logging.getLogger(__name__)

TICK = 0.05


class Agent(ABC):
    """It opens no socket and reads no clock, so lost and late messages can be tested without sleeping."""

    @abstractmethod
    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        """React to a message. A SkerryError that it raises goes back to the sender as a refusal."""

    def tick(self, now: float) -> list[Post]:
        """React to the passing of time. It is not called while the agent is cut off from the bus."""
        return []

    def wind_down(self) -> bool:
        """Prepare to exit, and say whether that is now safe."""
        return True


def unexpected(envelope: Envelope) -> InputError:
    return InputError(f"this agent takes no {type(envelope.message).__name__} message")


def deliver(agent: Agent, raw: bytes, now: float) -> list[Post]:
    """What `agent` sends on receiving `raw`. No message, however bad, raises an exception."""
    try:
        envelope = decode(raw)
    except MalformedError as error:
        log.warning("Refused: %s", error)
        header = error.header
        if header is None or header.type == Refused.__name__:
            return []
        return [Post(header.reply_to, Refused(reason=str(error)), header.id)]
    if isinstance(envelope.message, Refused):
        log.warning("Another agent refused a message: %r", envelope.message.reason[:500])
        return []
    try:
        return agent.handle(envelope, now)
    except SkerryError as error:
        bad_input = isinstance(error, InputError)
        log.log(logging.DEBUG if bad_input else logging.ERROR, "Refused: %s", error)
        return [envelope.reply(Refused(reason=str(error), bad_input=bad_input))]
    except Exception as error:
        name = type(envelope.message).__name__
        log.exception("A %s message could not be handled", name)
        reason = f"an agent could not handle a {name} message ({type(error).__name__}); see its log"
        return [envelope.reply(Refused(reason=reason, bad_input=False))]


def _encoded(post: Post, sender: str) -> bytes:
    """The bytes of `post`, or of a refusal if the bus would drop them and leave its receiver waiting."""
    raw = post.encode(sender)
    if len(raw) <= MAX_MESSAGE_BYTES:
        return raw
    reason = f"a {type(post.message).__name__} message is over the limit of {MAX_MESSAGE_BYTES:,} bytes"
    log.error("Not sent: %s", reason)
    return post._replace(message=Refused(reason=reason, bad_input=False)).encode(sender)


def serve(
    agent: Agent, mailbox: Mailbox, stopping: Callable[[], bool], grace: float = 5.0, tick: float = TICK
) -> None:
    """Run `agent` until it is asked to stop, give it `grace` seconds to wind down, and close its mailbox."""
    deadline = None
    posts: list[Post] = []
    try:
        while True:
            if mailbox.connections:
                posts += agent.tick(time.monotonic())
            for post in posts:
                if post.address:
                    mailbox.send(post.address, _encoded(post, mailbox.address))
            if stopping():
                deadline = deadline or time.monotonic() + grace
                if agent.wind_down() or time.monotonic() >= deadline:
                    return
            raw = mailbox.receive(tick)
            posts = [] if raw is None else deliver(agent, raw, time.monotonic())
    finally:
        mailbox.close()

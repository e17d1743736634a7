"""Where a broker is and why it cannot be reached, in words that never hold the password."""

import ssl
from urllib.parse import parse_qs, quote, unquote

import pika
from pika import exceptions

from skerry_shared.errors import InputError

CONNECT_SECONDS = 5.0
HEARTBEAT_SECONDS = 5  # either side drops a silent peer after two to four of these
BLOCKED_SECONDS = 20.0  # a broker short of disk or memory stops reading, yet keeps sending heartbeats
RESOURCE_LOCKED = 405

DEFAULTS = {  # unless the URL's query has them
    "heartbeat": HEARTBEAT_SECONDS,
    "blocked_connection_timeout": BLOCKED_SECONDS,
    "socket_timeout": CONNECT_SECONDS - 1,
    "stack_timeout": CONNECT_SECONDS,
}


def parameters(url: str) -> pika.URLParameters:
    """pika's settings for `url`. A password may hold / @ # and ? unescaped, as generated ones do."""
    scheme, _, rest = url.strip().partition("://")
    login, at, place = rest.rpartition("@")
    if "/" in login.partition(":")[0]:  # no user's name holds a slash, so the @ is the virtual host's
        login, at, place = "", "", rest
    if "/" in login.partition("@")[2] and "/" not in place:
        raise InputError(
            "the broker's URL can be read in two ways; write each @ in its password or virtual host as %40"
        )
    escaped = quote(unquote(login), safe=":")
    try:
        if scheme.lower() in ("amqp", "amqps") and place[:1] not in "/?:":
            settings = pika.URLParameters(f"{scheme.lower()}://{escaped}{at}{place}")
            settings.host.encode("idna")  # the resolver would refuse it later, and less clearly
            for name in DEFAULTS.keys() - parse_qs(place.partition("?")[2]).keys():
                setattr(settings, name, DEFAULTS[name])
            return settings
    except OSError as error:
        raise InputError(
            f"a file in the broker URL's ssl_options cannot be used ({error.strerror}); correct its path"
        ) from None
    except (ValueError, TypeError, SyntaxError):
        pass  # their texts may quote the password
    raise InputError(
        "the broker's URL is malformed; write amqp://USER:PASSWORD@HOST:PORT/, or amqps:// for TLS"
    )


def location(settings: pika.URLParameters) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"{host}:{settings.port}"


def explanation(error: BaseException, settings: pika.URLParameters) -> str:
    """One line with the cause of a failed connection, and its cure."""
    where = location(settings)
    match _root(error):
        case exceptions.ProbableAuthenticationError():
            return f"the broker at {where} refused the user name or password; correct them in the URL"
        case exceptions.ProbableAccessDeniedError():
            return f"the broker at {where} refused the virtual host; correct what follows the port in the URL"
        case exceptions.ChannelClosedByBroker() as refusal if refusal.reply_code == RESOURCE_LOCKED:
            return (
                f"another agent of this name is connected to {where}; this one takes over when that one goes"
            )
        case exceptions.ChannelClosedByBroker():
            return f"the broker at {where} refused a queue; let this user configure, read and write them"
        case ssl.SSLCertVerificationError() as fault:
            return (
                f"the broker at {where} has an untrusted certificate ({fault.verify_message.rstrip('.')}); "
                "use the host name that it bears, and set SSL_CERT_FILE to its authority's certificate"
            )
        case ssl.SSLError():
            return f"TLS with the broker at {where} failed; check that this is its TLS port, or use amqp://"
        case exceptions.IncompatibleProtocolError() | exceptions.FrameTooLargeError():
            return f"what answers at {where} is no ready broker; check the port, and use amqps:// for TLS"
        case _:
            return f"no broker answers at {where}; start one with `docker compose up`, or correct the URL"


def _root(error: BaseException) -> BaseException:
    """What went wrong, out of the wrappers that pika puts around each attempt and each phase."""
    inner = [*error.args[:1], *getattr(error, "exceptions", ()), getattr(error, "exception", None)]
    causes = [cause for cause in inner if isinstance(cause, BaseException)]
    return _root(causes[-1]) if causes else error

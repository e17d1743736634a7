import warnings
from contextlib import ExitStack

import pytest

from skerry_shared.protocol.bus import connect
from skerry_shared.protocol.bus.local import LocalBus
from tests.containers import BROKER_IMAGE, engine, free_port

PASSWORD = "s3/cr@t#?:+"  # as awkward as a generated one


@pytest.fixture(scope="package")
def broker():
    engine()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from testcontainers.community.rabbitmq import RabbitMqContainer
        from testcontainers.core.config import ConnectionMode, testcontainers_config

        testcontainers_config.ryuk_disabled = True  # it is one more image to pull
        # Within a container it would look for the broker at the bridge's gateway.
        testcontainers_config.connection_mode_override = ConnectionMode.docker_host
        testcontainers_config.tc_host_override = "127.0.0.1"
        port = free_port()
        container = RabbitMqContainer(BROKER_IMAGE, username="tester", password=PASSWORD)
        container.ports = {"5672/tcp": ("127.0.0.1", port)}  # its own method binds every interface
        # RabbitMQ 4.3's rule on queues, so that the bus is ready for it.
        rule = b"deprecated_features.permit.transient_nonexcl_queues = false\n"
        container.with_copy_into_container(rule, "/etc/rabbitmq/conf.d/20-strict.conf")
        container.url = f"amqp://tester:{PASSWORD}@127.0.0.1:{port}/"
        with container:
            yield container


@pytest.fixture(params=["local", pytest.param("rabbit", marks=pytest.mark.docker)])
def bus(request):
    return LocalBus() if request.param == "local" else connect(request.getfixturevalue("broker").url)


@pytest.fixture
def opened():
    """Open mailboxes that are closed when the test ends."""
    with ExitStack() as stack:

        def open_mailbox(bus, name=None, **options):
            mailbox = bus.open(name, **options)
            stack.callback(mailbox.close)
            return mailbox

        yield open_mailbox

"""What only a broker can do wrong."""

import logging
import socket
import threading
import traceback
from urllib.parse import urlencode

import pytest

from skerry_shared.errors import InputError, NoBrokerError
from skerry_shared.limits import MIB
from skerry_shared.protocol.bus import broker as settings
from skerry_shared.protocol.bus import connect, rabbit
from tests.containers import eventually, free_port

SECRET = "hunter2"


def refusal(url, kind=NoBrokerError):
    with pytest.raises(kind) as caught:
        connect(url).open()
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def echoes(mailbox):
    mailbox.send(mailbox.address, b"echo")
    return mailbox.receive(0.5) == b"echo"


def control(broker, *arguments):
    command = ["rabbitmqctl", "--silent", *arguments]
    code, output = broker.get_wrapped_container().exec_run(command, user="rabbitmq")
    assert code == 0, output
    return output.decode()


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost",
        "amqp://",
        f"http://me:{SECRET}@127.0.0.1/",
        f"me:{SECRET}@127.0.0.1",
        f"amqp://me:{SECRET}",
        f"amqp://me:{SECRET}@",
        f"amqp://me:{SECRET}@:5672/",
        f"amqp://me:{SECRET}@127.0.0.1:99999/",
        f"amqp://me:{SECRET}@[::1/",
        f"amqp://me:{SECRET}@a..b/",
        f"amqp://127.0.0.1/?{SECRET}=1",
    ],
)
def test_a_malformed_url_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="amqp://USER:PASSWORD@HOST") as caught:
        connect(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("written", "meant"),
    [("a/b+c=", "a/b+c="), ("p@s:s#?", "p@s:s#?"), ("a%2Fb%25", "a/b%"), ("100%", "100%"), ("pä ß", "pä ß")],
)
def test_a_password_may_be_written_plainly_or_escaped(written, meant):
    parsed = settings.parameters(f"amqps://me:{written}@broker.example/lab")
    assert (parsed.credentials.username, parsed.credentials.password) == ("me", meant)
    assert (parsed.host, parsed.port, parsed.virtual_host) == ("broker.example", 5671, "lab")
    assert parsed.ssl_options.context.check_hostname


def test_an_at_sign_in_the_virtual_host_is_not_taken_for_the_logins():
    for url in ("amqp://host/a@b", "amqp://me:pw@host/a%40b"):
        assert (settings.parameters(url).host, settings.parameters(url).virtual_host) == ("host", "a@b")
    assert settings.parameters("amqp://me:p@s/s@host/").credentials.password == "p@s/s"
    with pytest.raises(InputError, match="as %40"):
        settings.parameters("amqp://me:pw@host/a@b")


def test_the_urls_own_settings_hold_and_a_missing_file_is_named(tmp_path):
    parsed = settings.parameters("amqp://host/?heartbeat=60")
    assert (parsed.heartbeat, parsed.blocked_connection_timeout) == (60, settings.BLOCKED_SECONDS)
    with pytest.raises(InputError, match=r"ssl_options cannot be used \(No such file"):
        settings.parameters("amqps://host/?" + urlencode({"ssl_options": {"ca_certs": str(tmp_path / "no")}}))


def test_no_broker_at_the_url():
    port = free_port()
    assert refusal(f"amqp://me:{SECRET}@127.0.0.1:{port}/").startswith(
        f"no broker answers at 127.0.0.1:{port};"
    )


def test_a_port_that_never_answers(monkeypatch):
    monkeypatch.setattr(settings, "CONNECT_SECONDS", 1.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no broker answers" in refusal(f"amqp://me:{SECRET}@127.0.0.1:{silent.getsockname()[1]}/")


def test_a_port_that_speaks_something_else():
    def answer(server):
        with server.accept()[0] as peer:
            peer.recv(100)
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, args=(server,)).start()
        assert "is no ready broker" in refusal(f"amqp://me:{SECRET}@127.0.0.1:{server.getsockname()[1]}/")


def test_a_backlog_drops_what_is_past_its_bound_and_then_recovers():
    backlog, body = rabbit.Backlog(), bytes(MIB)
    for _ in range(2):
        for _ in range(1000):
            backlog.put("queue", body)
        assert len(list(iter(lambda: backlog.get(0), None))) == rabbit.MAX_BACKLOG_BYTES // MIB


@pytest.mark.docker
class TestWithBroker:
    def test_a_wrong_password_virtual_host_or_scheme_is_named(self, broker):
        place = broker.url.rpartition("@")[2]
        assert "refused the user name or password" in refusal(f"amqp://tester:{SECRET}@{place}")
        assert "refused the virtual host" in refusal(broker.url + "elsewhere")
        assert "TLS port" in refusal(f"amqps://tester:{SECRET}@{place}")

    def test_a_patient_mailbox_logs_its_trouble_once_and_no_password(
        self, broker, opened, caplog, monkeypatch
    ):
        monkeypatch.setattr(rabbit, "RETRY_SECONDS", 0.01)
        caplog.set_level(logging.DEBUG)
        mailbox = opened(connect(f"amqp://tester:{SECRET}@{broker.url.rpartition('@')[2]}"), patient=True)
        assert mailbox.receive(0.5) is None
        assert mailbox.connections == 0
        assert caplog.text.count("refused the user name or password") == 1
        assert SECRET not in caplog.text

    def test_a_second_agent_of_a_name_waits_and_then_takes_over(self, broker, opened, caplog):
        bus = connect(broker.url)
        first, second = opened(bus, "twin"), opened(bus, "twin", patient=True)
        assert "another agent of this name" in caplog.text
        assert second.connections == 0
        first.close()
        assert eventually(lambda: echoes(second))

    def test_a_deleted_queue_is_made_again_and_a_closed_mailbox_leaves_none(self, broker, opened):
        bus = connect(broker.url)
        bus.open().close()
        agent = opened(bus, "agent")
        control(broker, "delete_queue", "--force", "agent")
        assert eventually(lambda: agent.connections == 2 and echoes(agent))
        assert control(broker, "list_queues", "name").split() == ["agent"]

    def test_a_frozen_broker_holds_up_neither_send_nor_close(self, broker, opened):
        bus = connect(broker.url)
        leaving, staying = bus.open(), opened(bus)
        broker.get_wrapped_container().pause()
        try:
            for _ in range(64):
                leaving.send("nobody", bytes(MIB))
            leaving.close()
            eventually(lambda: staying.connections == 0)
        finally:
            broker.get_wrapped_container().unpause()
        assert eventually(lambda: echoes(staying))

    def test_mailboxes_outlive_the_broker_and_one_may_open_while_it_is_down(self, broker, opened):
        bus = connect(broker.url)
        agent, client = opened(bus, "agent"), opened(bus)
        broker.get_wrapped_container().kill()
        eventually(lambda: agent.connections == 0)
        late = opened(bus, patient=True)
        broker.get_wrapped_container().start()
        assert eventually(lambda: echoes(agent) and echoes(client) and echoes(late))
        assert (agent.connections, client.connections, late.connections) == (2, 2, 1)

"""Brokers that offer less than Mosquitto does by default, or that misbehave."""

import json
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from judder.edge.broker import connection, pace
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import Answer
from judder.edge.config.network import MqttConfig
from judder.edge.outputs.mqtt import delivery, link
from tests.mosquitto import Broker, wait_for
from tests.mqtt_link import link_to
from tests.plant import judder, machine, pump
from tests.readings import store_alarm


def check(plant, broker, **settings):
    plant.files(pump(4)).configure(mqtt={"port": broker.port, **settings})
    return judder("check", "-c", plant.path)


def test_a_broker_that_retains_nothing_still_gets_everything(plant, tmp_path):
    with Broker(tmp_path / "b", "allow_anonymous true\nretain_available false") as broker:
        code, out, _ = check(plant, broker)
        assert code == 0 and "retain_available" in out
        subscriber = broker.subscribe()
        with plant.store() as store:
            store_alarm(store)
        assert "retains no" in plant.replay(pump(4)).said("/notice", trouble=True)[0]["text"]
        assert subscriber.wait("/alarm") and subscriber.wait("/state")
        code, _, err = check(plant, broker, protocol="3.1.1")
        assert code == 1 and "retain_available" in err and "credentials" not in err


def test_a_broker_of_qos_0_gets_alarms_that_stay_in_the_outbox(plant, tmp_path):
    with Broker(tmp_path / "b", "allow_anonymous true\nmax_qos 0") as broker:
        code, _, err = check(plant, broker)
        assert code == 1 and "max_qos" in err
        subscriber = broker.subscribe()
        with plant.store() as store:
            store_alarm(store)
            assert "QoS 0" in plant.replay(pump(4)).said("/notice", trouble=True)[0]["text"]
            assert subscriber.wait("/alarm") and store.outbox.cursor("mqtt").count() == 1


@pytest.mark.parametrize(
    ("denied", "settings", "protocol"),
    [
        ("notice", "", "auto"),
        ("pump/alarm", "", "auto"),
        ("pump/alarm", "", "3.1.1"),
        ("pump/alarm", "max_qos 1", "auto"),
        ("pump/de/telemetry", "max_inflight_messages 2", "auto"),
    ],
)
def test_check_finds_a_topic_that_it_may_not_publish_to(
    plant, tmp_path, denied, settings, protocol
):
    (acl := tmp_path / "acl").write_text(f"topic readwrite #\ntopic deny judder/plant/{denied}\n")
    with Broker(tmp_path / "b", f"allow_anonymous true\nacl_file {acl}\n{settings}") as broker:
        code, _, err = check(plant, broker, protocol=protocol)
    assert code == 1 and f"refuses judder/plant/{denied} (Not authorized)" in err


def test_subscribers_hear_only_a_notice_of_a_check(plant, broker):
    subscriber = broker.subscribe()
    assert check(plant, broker, commands=True)[0] == 0
    subscriber.publish("end", {"over": True})
    subscriber.wait("end")
    assert [topic for topic, _ in subscriber.received] == ["judder/plant/notice", "end"]


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_check_finds_that_an_alarm_would_be_too_large(plant, tmp_path, limit):
    with Broker(tmp_path / "b", f"allow_anonymous true\n{limit} 600") as broker:
        code, _, err = check(plant, broker)
    assert code == 1 and "limit" in err


def test_check_reads_the_controllers_topics(plant, broker):
    def checked(**settings):
        plant.configure(machines={"pump": machine(**settings)}, mqtt={"port": broker.port})
        return judder("check", "-c", plant.files(pump(4)).path, "--seconds", 1)

    broker.subscribe("none").publish("plc", {"rpm": 1797}, retain=True)
    code, out, _ = checked(rpm={"topic": "plc", "key": "rpm"}, load={"topic": "typo"})
    assert code == 0 and "pump.rpm: 1797" in out and "nothing came on typo" in out
    code, _, err = checked(rpm={"topic": "plc"})
    assert code == 1 and "add `key:`" in err


@contextmanager
def scripted(acknowledge, farewell=b""):
    """A broker of MQTT 5 that acknowledges an event only if `acknowledge(payload)` says so."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while kind := self.rfile.read(1):
                size = shift = 0
                while (byte := self.rfile.read(1)[0]) & 0x80:
                    size, shift = size | (byte & 0x7F) << shift, shift + 7
                body = self.rfile.read(size | byte << shift)
                if kind[0] >> 4 == 1:
                    self.wfile.write(b"\x20\x03\0\0\0" + farewell)
                elif kind[0] >> 4 == 3:
                    at = 2 + int.from_bytes(body[:2])
                    if acknowledge(json.loads(body[at + 3 :])):
                        self.wfile.write(b"\x40\x02" + body[at : at + 2])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.port, server.daemon_threads = server.server_address[1], True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_events_that_are_never_acknowledged_block_no_other_and_are_sent_again(plant, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_TIMEOUT_S", 0.2)
    monkeypatch.setitem(delivery.RETRY_S, Answer.NONE, 0.2)
    allowed = {"pump"}
    with scripted(lambda event: event["machine"] in allowed) as broker, plant.store() as store:
        for name in ["fan"] * 25 + ["pump"]:
            store_alarm(store, name)
        cursor = store.outbox.cursor("mqtt")
        with link_to(broker, store, keepalive_s=1) as (_, troubles):
            wait_for(lambda: cursor.count() == 25)
            allowed.add("fan")
            wait_for(lambda: cursor.count() == 0)
    assert "unacknowledged" in troubles[0]


def test_a_backlog_is_paced(plant):
    with scripted(lambda _: True) as broker, plant.store() as store:
        with store.db.transaction():
            for _ in range(100):
                store_alarm(store)
        start_s = time.monotonic()
        with link_to(broker, store):
            wait_for(lambda: not store.outbox.cursor("mqtt").count())
            assert time.monotonic() - start_s > 1 and pace.BURST + pace.PER_S < 100


def test_the_reason_for_a_disconnection_is_passed_on(plant):
    taken_over = b"\xe0\x02\x8e\0"
    with (
        scripted(bool, taken_over) as broker,
        plant.store() as store,
        link_to(broker, store) as (_, troubles),
    ):
        assert "Session taken over); another client" in wait_for(lambda: troubles)[0]


def test_two_daemons_with_one_id_are_told_so(plant, broker, monkeypatch):
    monkeypatch.setattr(link, "LONGEST_WAIT_S", 0.3)
    with plant.store() as store, link_to(broker, store) as (_, one), link_to(broker, store):
        wait_for(lambda: any("mqtt.client_id" in text for text in one))


def test_a_certificate_made_as_mosquittos_manual_says_passes_a_strict_python(tmp_path, monkeypatch):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -new -x509 -days 2 -extensions v3_ca {key} -keyout ca.key -out ca.crt -subj /CN=ca",
        f"req -new {key} -keyout server.key -out server.csr -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    usual = ssl.create_default_context

    def as_in_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    files = f"certfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    with Broker(tmp_path / "b", f"allow_anonymous true\n{files}") as broker:
        config = {"port": broker.port, "tls": {"ca_file": tmp_path / "ca.crt"}}
        connect(Endpoint(MqttConfig(host="localhost", **config)), "test").close()
        with pytest.raises(connection.LinkError, match="mismatch"):
            connect(Endpoint(MqttConfig(**config)), "test")

"""The daemon and the outbox against a real Mosquitto."""

import json
import logging
import signal
import subprocess

import pytest

from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import LinkError
from judder.edge.cli.demo import embedded_broker
from judder.edge.config.network import MqttConfig
from judder.edge.daemon import loop
from tests.mosquitto import Broker, wait_for
from tests.mqtt_link import link_to
from tests.plant import judder, machine, pump
from tests.readings import store_alarm

LEARN, FAULT = pump(24), pump(16, "outer_race", 1)
COMMAND = "judder/plant/pump/command"


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_replay_ends_only_when_the_broker_has_everything(plant, broker, protocol):
    subscriber = broker.subscribe()
    plant.configure(mqtt={"port": broker.port, "protocol": protocol, "prefix": "a/b"})
    plant.replay(LEARN, FAULT)
    wait_for(lambda: len(subscriber.received) == len(plant.messages))
    for kind in ("alarm", "state", "telemetry", "status"):
        assert subscriber.payloads(kind) == plant.said(kind) != []
    assert broker.subscribe().wait("a/b/plant/status")["status"] == "stopped"
    with plant.store() as store:
        assert store.outbox.cursor("mqtt").count() == 0


def test_an_alarm_outlives_a_run_with_no_broker(plant, broker, monkeypatch):
    monkeypatch.setattr(loop, "END_PATIENCE_S", 0.2)
    broker.stop()
    [printed] = plant.configure(mqtt={"port": broker.port}).replay(LEARN, FAULT).said("/alarm")
    assert "cannot be reached" in plant.said("/notice", trouble=True)[0]["text"]
    subscriber = broker.start().subscribe()
    monkeypatch.undo()
    plant.replay(FAULT)
    assert subscriber.wait("/alarm") == printed


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_events_arrive_later_in_order_after_the_broker_is_lost(plant, tmp_path, how):
    settings = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    with Broker(tmp_path / "broker", settings) as broker, plant.store() as store:
        subscriber = broker.subscribe(durable="reader")
        with link_to(broker, store, keepalive_s=1) as (link, troubles):
            store_alarm(store)
            link.send_outbox()
            subscriber.wait("/alarm")
            broker.stop() if how == "stopped" else broker.freeze()
            for _ in range(50):
                store_alarm(store)
                link.send_outbox()
            wait_for(lambda: troubles)
            assert store.outbox.cursor("mqtt").count() >= 50
            broker.start() if how == "stopped" else broker.thaw()
            subscriber.wait("/alarm", seq=51)
            wait_for(lambda: store.outbox.cursor("mqtt").count() == 0)
    assert list(dict.fromkeys(m["seq"] for m in subscriber.payloads("/alarm"))) == [*range(1, 52)]


@pytest.mark.parametrize(
    ("setting", "protocol", "report"),
    [
        ("acl_file {acl}", "5", "Not authorized"),
        ("max_packet_size 1000", "5", "limit"),
        ("max_packet_size 1000", "3.1.1", "hangs up"),
        ("message_size_limit 1000", "5", "fan"),
    ],
)
def test_a_refused_event_is_kept_and_blocks_no_other(plant, tmp_path, setting, protocol, report):
    (acl := tmp_path / "acl").write_text("topic read #\ntopic write judder/plant/pump/#\n")
    settings = f"allow_anonymous true\n{setting.format(acl=acl)}"
    with Broker(tmp_path / "broker", settings) as broker, plant.store() as store:
        subscriber = broker.subscribe()
        store_alarm(store)
        store_alarm(store, "fan", evidence="long " * 200)
        store_alarm(store)
        with link_to(broker, store, protocol=protocol) as (_, troubles):
            subscriber.wait("pump/alarm", seq=2)
            wait_for(lambda: store.outbox.cursor("mqtt").count() == 1)
        assert [message.machine for _, message in store.outbox.cursor("mqtt").pending()] == ["fan"]
    assert any(report in text for text in troubles), troubles


def test_a_broker_that_speaks_only_3_1_1_is_found_out():
    with embedded_broker() as port:
        connection = connect(Endpoint(MqttConfig(port=port)), "test")
        connection.close()
        assert not connection.v5
        with pytest.raises(LinkError, match=r"mqtt\.protocol"):
            connect(Endpoint(MqttConfig(port=port, protocol="5")), "test")


def test_a_killed_daemon_leaves_its_will_and_a_state_that_expires(plant, sensor, broker):
    subscriber = broker.subscribe()
    with plant.configure(mqtt={"port": broker.port}).process() as process:
        subscriber.wait("/state")
        process.send_signal(signal.SIGKILL)
        subscriber.wait("/status", status="lost")
    command = ["mosquitto_sub", "-V", "5", "-h", "127.0.0.1", "-p", str(broker.port), "-C", "1"]
    expiry = subprocess.check_output([*command, "-t", "+/+/+/state", "-F", "%E"], timeout=60)
    assert 0 < int(expiry) <= 90


def test_home_assistant_is_told_of_machines_that_come_and_go(plant, sensor, broker):
    subscriber = broker.subscribe("homeassistant/#")
    with plant.configure(mqtt={"port": broker.port, "home_assistant": True}).running():
        topic, _ = wait_for(lambda: subscriber.received)[0]
        plant.reload(machines={"fan": machine()})
        wait_for(lambda: (topic, b"") in subscriber.received)


def test_a_reload_moves_to_another_broker(plant, sensor, broker, tmp_path):
    with Broker(tmp_path / "other") as other, plant.configure(mqtt={"port": broker.port}).running():
        old, new = broker.subscribe(), other.subscribe()
        old.wait("/status", status="online")
        plant.reload(mqtt={"port": other.port})
        old.wait("/status", status="stopped")
        new.wait("/state")


def test_commands_are_off_by_default(plant, sensor, broker):
    subscriber = broker.subscribe()
    plant.configure(mqtt={"port": broker.port}, machines={"pump": machine(running={"topic": "r"})})
    with plant.running():
        subscriber.wait("/state")
        subscriber.publish(COMMAND, {"command": "relearn"})
        subscriber.publish("r", "nonsense", retain=True)  # heard after the command, if at all
        sensor.wait_until_open()
        wait_for(lambda: sensor.play(LEARN[:, :256]) or plant.said("/notice", trouble=True))
    assert "Nothing has been taught" in plant.judder("lessons")


def test_commands_are_obeyed_validated_and_never_replayed(plant, sensor, broker):
    subscriber = broker.subscribe()
    subscriber.publish(COMMAND, {"command": "relearn"}, retain=True)
    with plant.store() as store:
        alarm_id = store_alarm(store)

    def ask(payload):
        before = len(subscriber.payloads("/reply"))
        subscriber.publish(COMMAND, payload)
        return wait_for(lambda: subscriber.payloads("/reply")[before:])[0]

    with plant.configure(mqtt={"port": broker.port, "commands": True}).running():
        assert "retained" in subscriber.wait("/notice", trouble=True)["text"]
        for name in ("r1", "Jürgen's \\ 2"):
            request = {"command": "acknowledge", "alarm_id": alarm_id, "request_id": name}
            assert ask(request)["request_id"] == name
        assert not ask({"command": "acknowledge", "request_id": "\ud800"})["ok"]
        assert subscriber.wait("/alarm", event="acknowledged")["alarm_id"] == alarm_id
        subscriber.wait("/state", acknowledged=True, condition="warning")
        for bad in (b"\xff", "[]", "[" * 4000, "x" * 5000, {"command": "trip"}, {"hours": -1}):
            assert not ask(bad)["ok"]
        assert "hours" in ask({"command": "shelve", "hours": 1e9})["text"]
        assert ask({"command": "shelve", "hours": 1e-4})["ok"]
        assert "expired" in subscriber.wait("/alarm", event="updated")["note"]
        assert ask({"command": "resend", "from_seq": 1, "to_seq": 1})["ok"]
        first, again = wait_for(lambda: (got := subscriber.payloads("/alarm", seq=1))[1:] and got)
        assert first == again
    assert "Nothing has been taught" in plant.judder("lessons")


def test_the_controller_gives_speed_and_run_state(plant, sensor, broker):
    subscriber = broker.subscribe()
    subscriber.publish("plc/drive", {"speed": 1795, "load": 50}, retain=True)
    subscriber.publish("plc/run", "ON", retain=True)
    signals = {"rpm": {"topic": "plc/drive", "key": "speed"}, "running": {"topic": "plc/run"}}
    plant.configure(mqtt={"port": broker.port}, machines={"pump": machine(**signals)})

    def play_until(**fields):
        return wait_for(
            lambda: sensor.play(LEARN[:, :25_600]) or plant.said("/telemetry", **fields)
        )

    with plant.running():
        subscriber.wait("/state")
        sensor.wait_until_open()
        assert play_until(condition="healthy")[-1]["rpm"] == pytest.approx(1797, rel=0.01)
        subscriber.publish("plc/run", "false")
        play_until(op_state="stopped")


def test_a_replay_waits_for_the_controllers_retained_values(plant, broker):
    broker.subscribe().publish("plc/run", "0", retain=True)
    machines = {"pump": machine(running={"topic": "plc/run"})}
    plant.configure(mqtt={"port": broker.port}, machines=machines).replay(LEARN)
    assert {frame["op_state"] for frame in plant.said("/telemetry")} == {"stopped"}


def test_tls_with_a_client_certificate_and_a_password_that_is_never_shown(plant, tmp_path, caplog):
    def certificate(name):
        options = f"req -x509 -newkey ed25519 -nodes -days 2 -subj /CN={name} -keyout {name}.key"
        command = f"openssl {options} -out {name}.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    for name in ("broker", "client"):
        certificate(name)
    secret = "s3cret #word"
    (tmp_path / "password").write_text(f"{secret}\r\n")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "j", secret], check=True)
    settings = (
        f"cafile {tmp_path}/client.pem\ncertfile {tmp_path}/broker.pem\n"
        f"keyfile {tmp_path}/broker.key\nrequire_certificate true\npassword_file {tmp_path}/users"
    )
    tls = {"ca_file": "broker.pem", "cert_file": "client.pem", "key_file": "client.key"}
    caplog.set_level(logging.DEBUG)
    with Broker(tmp_path / "broker", settings) as broker:
        good = {"port": broker.port, "username": "j", "password_file": "password", "tls": tls}
        plant.configure(mqtt=good).replay(LEARN, FAULT)
        with plant.store() as store:
            assert plant.said("/alarm") and store.outbox.cursor("mqtt").count() == 0
        assert secret not in caplog.text + json.dumps(plant.messages)
        for change, cause in [
            ({"tls": tls | {"ca_file": "client.pem"}}, "mqtt.tls"),
            ({"tls": tls | {"key_file": "broker.key"}}, "mqtt.tls.cert_file"),
            ({"password_file": None, "password": f"{secret}!"}, "credentials"),
            ({"password_file": None, "password_env": "JUDDER_UNSET"}, "JUDDER_UNSET"),
        ]:
            code, out, err = judder("check", "-c", plant.configure(mqtt=good | change).path)
            assert code == 1 and cause in err and secret not in out + err

"""The Modbus and OPC UA servers of a running daemon, through real clients."""

import csv
import math
import socket
import struct
import sys
import threading
from contextlib import ExitStack, suppress

import pytest
from asyncua import ua

from judder.edge.daemon import loop, silence
from judder.edge.outputs.servers import opcua_events, output, view
from tests.mosquitto import free_port, wait_for
from tests.plant import judder, machine, pump
from tests.plant_systems import MailServer, Plc, Webhook, scada
from tests.readings import store_alarm

LEARN, FAULT, WELL = pump(24), pump(16, "outer_race", 1), pump(24, seed=2)


@pytest.fixture
def ports(plant):
    ports = free_port(), free_port()
    plant.configure(modbus={"port": ports[0]}, opcua={"port": ports[1]})
    return ports


def test_every_output_sees_the_alarm_and_then_the_sensor_fail(plant, sensor, ports, monkeypatch):
    monkeypatch.setattr(silence, "LOST_S", 0.1)
    with ExitStack() as stack:
        inboxes = [stack.enter_context(inbox) for inbox in (Webhook(), MailServer())]
        stack.enter_context(plant.configure(notify=[{"url": i.url} for i in inboxes]).running())
        plc, client = stack.enter_context(Plc(ports[0])), stack.enter_context(scada(ports[1]))
        client.subscribe()

        def both_read(condition):
            wait_for(lambda: plc.condition() == condition, f"{condition} on Modbus")
            wait_for(lambda: client.read("pump:condition") == (condition, "Good"), condition)

        both_read("unavailable")
        sensor.wait_until_open()
        sensor.play(LEARN)
        both_read("healthy")
        mm_s = plant.wait("/telemetry", t_s=24.0)["vel_rms_mm_s"]
        assert plc.read(25_000, "hhf")[::2] == (1, pytest.approx(mm_s))
        wait_for(lambda: client.read("pump/de:vel_rms_mm_s") == (mm_s, "Good"))
        assert client.read("pump/de:temperature_c") == (None, "BadNoData")
        unit = client.node("pump/de:vel_rms_mm_s").get_child("0:EngineeringUnits").read_value()
        assert (unit.DisplayName.Text, unit.UnitId) == ("mm/s", 4403510)

        sensor.play(FAULT)
        raised = plant.wait("/alarm", event="raised")
        wait_for(lambda: plc.read(1002, "h") == (2,))
        wait_for(lambda: client.read("pump:diagnosis") == ("outer_race", "Good"))
        assert "outer_race" in client.read("pump:alarms")[0][0]
        event = wait_for(lambda: client.events)[0]
        assert (event.alarm_id, event.SourceName, event.seq) == (raised["alarm_id"], "pump", 1)
        for inbox in inboxes:
            inbox.wait("outer_race", raised["alarm_id"], raised["evidence"])
        sensor.play(WELL)
        both_read("healthy")

        sensor.unplug()
        both_read("unavailable")
        watched, _, mm_s = plc.read(25_000, "hhf")
        assert not watched and math.isnan(mm_s) and plc.read(1003, "h") == (1,)
        wait_for(lambda: client.read("pump/de:vel_rms_mm_s") == (None, "BadSensorFailure"))
        assert client.read("pump:priority")[1].startswith("Uncertain")
        for inbox in inboxes:
            inbox.wait("pump unavailable", "cable")
        monkeypatch.setattr(opcua_events, "MAX_HISTORY", 3)
        ids = [event["id"] for event in plant.said("/alarm")]
        assert [event.EventId.decode() for event in client.history()] == ids
        wait_for(lambda: len(plc.events()) == len(ids))


def test_neither_can_be_written_and_neither_outlives_the_analysis(
    plant, sensor, ports, monkeypatch
):
    with plant.running(), Plc(ports[0]) as plc, scada(ports[1]) as client:
        for reply in (
            plc.client.write_register(1000, 0),
            plc.client.write_registers(1000, [0]),
            plc.client.write_coil(0, True),
            plc.client.mask_write_register(address=1000),
            plc.client.readwrite_registers(read_count=1, write_address=1000, values=[0]),
        ):
            assert reply.isError()
        with pytest.raises(ua.UaStatusCodeError):
            client.node("pump:condition").write_value("healthy")
        with pytest.raises(ua.UaStatusCodeError):
            client.node("pump").add_variable(2, "more", 1)
        assert plc.condition() == plc.condition(1050) == "unavailable"

        sensor.wait_until_open()
        sensor.play(LEARN)
        wait_for(lambda: client.read("pump:condition")[0] == plc.condition() == "healthy")
        [beat] = plc.read(0, "H")
        wait_for(lambda: plc.read(0, "H") != (beat,))
        hanging, freed = threading.Event(), threading.Event()
        with monkeypatch.context() as patch:
            patch.setattr(loop.Daemon, "_tick", lambda *_: (hanging.set(), freed.wait()))
            patch.setattr(view, "STALLED_S", 0.2)
            try:
                wait_for(hanging.is_set)
                [beat] = plc.read(0, "H")
                wait_for(lambda: client.read("pump:condition")[0] == "unavailable")
                assert plc.condition() == "unavailable" and plc.read(0, "HH") == (beat, 0)
            finally:
                freed.set()


def test_the_map_stays_put_as_machines_come_and_go(plant, sensor):
    port = free_port()

    def names(plc):
        return [plc.read(at + 24, "32s")[0].rstrip(b"\0").decode() for at in (1000, 1050, 1100)]

    with plant.store() as store:
        store_alarm(store)
    with plant.configure(modbus={"port": port}).running(), Plc(port) as plc:
        assert names(plc) == ["pump", "", ""] and plc.events() == {1: (1000, 1)}
        plant.reload(machines={"a fan": machine(), "pump": machine()})
        wait_for(lambda: names(plc) == ["pump", "a fan", ""])
    plant.configure(machines={"泵": machine(), "pump": machine()})
    rows = csv.DictReader(plant.judder("registers").splitlines())
    addresses = {(row["machine"], row["field"]): int(row["address"]) for row in rows}
    assert (addresses["泵", "condition_code"], addresses["泵", "vel_rms_mm_s"]) == (1100, 25_042)
    with plant.running(), Plc(port) as plc:
        assert names(plc) == ["pump", "a fan", "泵"] and plc.condition(1050) == "unavailable"
        assert plc.events()[1] == (1000, 1)


def test_a_port_in_use_is_reported_and_taken_when_it_is_free(plant, sensor):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        code, _, err = judder(
            "check", "-c", plant.files(pump(4)).configure(modbus={"port": port}).path
        )
        assert code == 1 and "modbus: cannot listen" in err
        with plant.configure(sources={"s": sensor.source}).running():
            assert "modbus.port" in plant.wait("/notice", trouble=True)["text"]
            squatter.close()
            with Plc(port) as plc:
                assert plc.condition() == "unavailable"


def dropped(port, first, again):
    """Whether the server hangs up on a client that sends on, and never reads."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(first)
        with suppress(ConnectionError):
            for _ in range(100_000_000 // len(again)):
                client.sendall(again)
            return False
    return True


def test_a_client_that_misbehaves_is_dropped_and_harms_no_other(plant, sensor, ports):
    request = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 1000, 125)
    with plant.running(), Plc(ports[0]) as plc, scada(ports[1]) as client, ExitStack() as idle:
        assert dropped(ports[0], request, request * 1000)
        assert dropped(ports[1], b"MSGF" + struct.pack("<I", 100_000_000), bytes(65_536))
        plc.condition()
        for _ in range(2 * output.MAX_CLIENTS):
            idle.enter_context(socket.create_connection(("127.0.0.1", ports[0])))
        with Plc(ports[0]) as newcomer:
            assert newcomer.condition() == "unavailable"
        assert plc.condition() == client.read("pump:condition")[0] == "unavailable"


@pytest.mark.parametrize("section", [{"modbus": True}, {"opcua": True}, {"notify": [{"url": "a"}]}])
def test_without_the_extra_a_plain_site_runs_and_the_rest_name_it(plant, monkeypatch, section):
    for name in [name for name in sys.modules if name.startswith("judder.edge.outputs.")]:
        if name.endswith(("modbus", "opcua", "notify.output", "notify.service")):
            monkeypatch.delitem(sys.modules, name)
    for name in [*sys.modules, "apprise"]:
        if name.partition(".")[0] in ("apprise", "asyncua", "pymodbus"):
            monkeypatch.setitem(sys.modules, name, None)
    assert "is good" in plant.files(pump(4)).judder("check", "--seconds", 0)
    code, _, err = judder("check", "-c", plant.configure(**section).path)
    assert code == 1 and "extra `plant`" in err

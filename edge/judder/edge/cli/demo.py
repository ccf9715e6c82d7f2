"""`judder demo`: a simulated geared pump through the real daemon and an embedded broker."""

import asyncio
import json
import logging
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from amqtt.broker import Broker

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.train import Train
from judder.core.recordings import write_wav
from judder.core.simulator import PlantSimulator, reference_plant, reference_plant_fault
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.config.load import load_config
from judder.edge.config.network import MqttConfig
from judder.edge.daemon.loop import Daemon
from judder.edge.store import Store

RATE_HZ = 12_800
RPM = 1475
CONFIG = """
site: demo
mqtt: {{host: 127.0.0.1, port: {port}, protocol: 3.1.1}}
sources:
  sensor: {{type: file, paths: [pump.wav], speed: {speed}}}
machines:
  pump1:
    rpm: {rpm}
    learn_s: 20
    shafts:
      motor: {{kind: motor, bearings: {{de: "6309"}}}}
      pump: {{driven_by: motor, teeth: [29, 47], kind: pump, vanes: 5, bearings: {{de: "6205"}}}}
    points:
      motor_h: {{source: sensor, channel: 0, shaft: motor, direction: horizontal}}
      pump_h: {{source: sensor, channel: 1, shaft: pump, direction: horizontal}}
"""
STORY = {
    0: "A motor, a gearbox and a pump stand still.",
    4: "They start, and judder learns how they sound when healthy.",
    46: "Somebody hits them with a hammer. That must raise no alarm.",
    62: "The outer race of the pump's bearing starts to break up. Both sensors hear it.",
}
"""By second of signal."""
_FAILING_S = 20
_TELEMETRY_EVERY = 21  # odd, so that the two points take turns
_SHOWN = {
    "status": ("status", "version"),
    "state": ("condition", "diagnosis", "op_state", "instrument"),
    "telemetry": ("t_s", "acc_rms_g", "vel_rms_mm_s", "iso_zone", "anomaly_score"),
    "notice": ("machine", "text"),
}


def run_demo(speed: float, say: Callable[[str], None]) -> None:
    logging.disable(logging.CRITICAL)  # the subscriber tells the story
    with tempfile.TemporaryDirectory(prefix="judder-demo-") as folder, embedded_broker() as port:
        path = Path(folder, "judder.yaml")
        path.write_text(CONFIG.format(port=port, speed=speed, rpm=RPM))
        config = load_config(path)
        write_wav(path.with_name("pump.wav"), _life(config.machines["pump1"].train()))
        say(f"A simulated train at {speed:g} times real time. A subscriber to judder/# receives:")
        narrator = _Narrator(say)
        subscriber = connect(Endpoint(MqttConfig(port=port, protocol="3.1.1")), "demo")
        subscriber.on_message = lambda message: narrator.hear(message.topic, message.payload)
        subscriber.subscribe(["judder/#"])
        subscriber.exchange(5)
        with Store(config.state_dir, config.site) as store, ThreadPoolExecutor(1) as pool:
            daemon = Daemon(path, config, store)
            running = pool.submit(daemon.run)
            try:
                while not (narrator.stopped or (running.done() and running.exception())):
                    subscriber.exchange(0.2)
            finally:
                daemon.stopping = True
            running.result()
        subscriber.close()
    if not narrator.diagnosis:
        raise JudderError("the demo's pump failed with no alarm; please report this as a bug")
    say(f"\njudder found {narrator.diagnosis}, though it had heard only a healthy machine.")
    say("Next: `judder diagnose FILE` for a recording of your own, or `judder init` for a sensor.")


def _life(train: Train) -> Signal:
    plant = reference_plant(train, RPM)
    simulator = PlantSimulator(plant, RATE_HZ)
    _, start_s, knock_s, fail_s = STORY
    parts = [
        simulator.run(start_s, rpm=0),
        simulator.run(4, rpm=0, to_rpm=RPM),
        simulator.run(fail_s - start_s - 4, rpm=RPM, knocks_s=[knock_s + 0.5 - start_s - 4]),
        simulator.run(
            _FAILING_S, rpm=RPM, faults=[reference_plant_fault(plant, "outer_race", "pump/de")]
        ),
    ]
    return Signal(np.hstack(parts), RATE_HZ)


class _Narrator:
    """Shows alarms whole, and of the rest only enough to follow."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.stopped = False
        self.diagnosis = ""
        self._say = say
        self._story = dict(STORY)
        self._frames = 0
        self._last_state: object = None

    def hear(self, topic: str, payload: bytes) -> None:
        fields = json.loads(payload)
        kind = topic.rpartition("/")[2]
        for t_s in [t_s for t_s in self._story if t_s == 0 or t_s <= fields.get("t_s", 0)]:
            self._say(f"\n--- {t_s} s: {self._story.pop(t_s)}")
        if kind == "status":
            self.stopped = fields["status"] == "stopped"
        elif kind == "alarm":
            self.diagnosis = f"{fields['diagnosis']} at {fields['component']}"
        elif kind == "state":
            state = (fields["condition"], fields["diagnosis"], fields["op_state"])
            if state == self._last_state:
                return
            self._last_state = state
        elif kind == "telemetry":
            self._frames += 1
            if self._frames % _TELEMETRY_EVERY:
                return
        shown = {key: fields[key] for key in _SHOWN.get(kind, fields)}
        self._say(f"{topic} {json.dumps(shown, ensure_ascii=False)}")


@contextmanager
def embedded_broker() -> Iterator[int]:
    """An MQTT broker on a free loopback port, which it yields."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    async def start() -> Broker:
        settings = {
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
        }
        broker = Broker(settings)  # it takes the running loop
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)

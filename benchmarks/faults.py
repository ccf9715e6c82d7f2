"""The fault run: no alarm is lost or raised twice, whatever fails and whenever.

Two pumps on ptys and one in a folder fail and recover over and over, while a seeded schedule kills
the daemon, stops and freezes Mosquitto, stops a webhook and a mail server, unplugs the ptys and
fills the disk. The faults overlap. Every output has a witness, which is compared with the store.
"""

import os
import random
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.dropper import Dropper
from benchmarks.harness import Figure
from benchmarks.witnesses import Poller, judge, judge_inbox, judge_served
from tests.mosquitto import Broker, free_port, wait_for
from tests.plant import JUDDER, RATE_HZ, Plant, Sensor, default_machine, pump
from tests.plant_systems import MailServer, Webhook, scada

FAULTS = 210
SPEED = 24  # times real time
WHILE_STARTING = 0.2  # of faults, the share that does not wait for a killed daemon to be back
KINDS = ("kill", "broker stop", "broker freeze", "unplug", "full disk", "webhook", "mail")


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from fault_run(Path(folder), FAULTS, seed=1, own_disk=os.geteuid() == 0)


class _Feeder:
    """Sends a pump's life, round and round, as far as the pty takes it."""

    def __init__(self, link: Path, seed: int) -> None:
        self.sensor = Sensor(link)
        life = np.hstack([pump(76, seed=seed), pump(14, "outer_race", seed)])
        self._parts = cycle(np.split(life, life.shape[1] * 2 // RATE_HZ, axis=1))
        self._unsent, self._due_s = b"", 0.0

    def feed(self) -> None:
        if not self.sensor.link.is_symlink():
            return
        if not self._unsent and time.monotonic() > self._due_s:
            self._unsent = self.sensor.frames(next(self._parts))
            self._due_s = time.monotonic() + 0.5 / SPEED
        self._unsent = self._unsent[self.sensor.offer(self._unsent) :]


class _Rig:
    def __init__(self, plant: Plant, broker: Broker, own_disk: bool, rng: random.Random) -> None:
        self.feeders = [_Feeder(plant.folder / f"tty{i}", i) for i in range(2)]
        self._plant, self._broker, self._own_disk, self._rng = plant, broker, own_disk, rng
        self.daemon: subprocess.Popen[bytes] | None = None
        self.inboxes = {"webhook": Webhook(), "mail": MailServer()}
        self.dropper = Dropper(plant.folder / "incoming")
        self.crashes = 0
        self._log = plant.folder / "judder.log"

    def start(self) -> None:
        with self._log.open("w") as log:
            command = [*JUDDER, "run", "--print", "-c", self._plant.path]
            self.daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        threading.Thread(target=self.dropper.listen, args=[self.daemon.stdout], daemon=True).start()

    def await_daemon(self) -> None:
        wait_for(
            lambda: self.pass_time(0.05) or self._log.stat().st_size, "the daemon's first word"
        )

    def pass_time(self, seconds: float) -> None:
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            for feeder in (*self.feeders, self.dropper):
                feeder.feed()
            if self.daemon.poll() is not None:
                self.crashes += 1
                self.start()
            time.sleep(0.002)

    @contextmanager
    def fault(self, kind: str) -> Iterator[None]:
        with ExitStack() as mend:
            if kind == "kill":
                self.daemon.kill()
                self.daemon.wait()
                self.start()
            elif kind == "broker stop":
                self._broker.stop()
                mend.callback(self._broker.start)
            elif kind == "broker freeze":
                self._broker.freeze()
                mend.callback(self._broker.thaw)
            elif inbox := self.inboxes.get(kind):
                inbox.stop()
                mend.callback(inbox.start)
            elif kind == "unplug":
                feeder = self._rng.choice(self.feeders)
                feeder.sensor.unplug()
                mend.callback(lambda: setattr(feeder, "sensor", Sensor(feeder.sensor.link)))
            else:
                self._fill_disk(mend)
            yield

    def _fill_disk(self, mend: ExitStack) -> None:
        """Really, if the state folder is a disk of its own; else no file may grow further."""
        state = self._plant.folder / "state"
        if self._own_disk:
            mend.callback((state / "filler").unlink)
            with suppress(OSError), (state / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(1 << 20))
        else:
            daemon, free = self.daemon, resource.RLIM_INFINITY
            size = max(path.stat().st_size for path in state.iterdir())
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size, free))
            mend.callback(
                lambda: (
                    daemon.poll()
                    or resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (free, free))
                )
            )


def fault_run(folder: Path, count: int, seed: int, own_disk: bool = False) -> list[Figure]:
    rng, plant = random.Random(seed), Plant(folder)
    kinds = [KINDS[i % len(KINDS)] for i in range(count)]
    rng.shuffle(kinds)
    settings = f"allow_anonymous true\npersistence true\npersistence_location {folder}/"
    with ExitStack() as stack:
        if own_disk:
            (folder / "state").mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", "size=96m", "-", folder / "state"], check=True
            )
            stack.callback(subprocess.run, ["umount", folder / "state"])
        broker = stack.enter_context(Broker(folder / "broker", settings))
        witness = broker.subscribe("judder/plant/+/alarm", durable="witness")
        rig = _Rig(plant, broker, own_disk, rng)
        for inbox in rig.inboxes.values():
            stack.enter_context(inbox)
        plc, opcua_port = stack.enter_context(Poller(free_port())), free_port()
        sources = {f"pump{i}": feeder.sensor.source for i, feeder in enumerate(rig.feeders)}
        sources["dropped"] = rig.dropper.source
        plant.configure(
            mqtt={"port": broker.port, "keepalive_s": 1},
            notify=[{"url": inbox.url} for inbox in rig.inboxes.values()],
            modbus={"port": plc.port},
            opcua={"port": opcua_port},
            storage={"quota_mb": 32, "min_free_mb": 1},
            sources=sources,
            machines={name: default_machine(name) for name in sources},
        )
        rig.start()
        stack.callback(lambda: (rig.daemon.kill(), rig.daemon.wait()))
        stack.callback(lambda: [feeder.sensor.unplug() for feeder in rig.feeders])
        wait_for(lambda: rig.pass_time(0.1) or witness.received, "a first alarm")
        _inflict(rig, kinds, rng)
        heard = len(witness.received)
        wait_for(lambda: rig.pass_time(0.1) or witness.received[heard:], "alarms after the faults")
        rig.dropper.stopped = True
        while not rig.dropper.caught_up:  # on a busy computer, many files may be waiting
            judged = rig.dropper.judged
            wait_for(lambda n=judged: rig.pass_time(0.1) or rig.dropper.judged > n, "the next file")
        with plant.store() as store:
            wait_for(lambda: not store.outbox.cursor("mqtt").count(), "the outbox to drain")
            so_far = dict(store.outbox.newest(-1))
            with scada(opcua_port) as client:
                history = {event.EventId.decode() for event in client.history()}
            wait_for(lambda: max(so_far) in plc.events, "the PLC's next poll")
            rig.daemon.terminate()
            rig.crashes += rig.daemon.wait() != 0
            stored = [message.model_dump(mode="json") for _, message in store.outbox.newest(-1)]
            receipts = store.db.value("SELECT count(*) FROM receipts")
        witness.publish("judder/plant/end/alarm", {"id": "end"})  # it follows all that came before
        witness.wait("/alarm", id="end")
        received = [payload for payload in witness.payloads("/alarm") if payload["id"] != "end"]
    return [
        Figure("faults", count),
        Figure("exits that nobody asked for", rig.crashes, at_most=0),
        *judge(stored, received),
        *(judge_inbox(name, stored, inbox.messages) for name, inbox in rig.inboxes.items()),
        *judge_served(so_far, plc.events, history),
        *rig.dropper.judge(stored, receipts),
    ]


def _inflict(rig: _Rig, kinds: list[str], rng: random.Random) -> None:
    """Each fault lasts until the next has begun, unless both need the same part."""
    lasting: dict[str, ExitStack] = {}
    try:
        for kind in kinds:
            part = kind.split()[0]
            lasting.pop(part, ExitStack()).close()
            earlier, lasting = lasting, {part: ExitStack()}
            with ExitStack() as mend:
                for fault in earlier.values():
                    mend.push(fault)
                lasting[part].enter_context(rig.fault(kind))
                rig.pass_time(rng.uniform(0, 1.5))
            if rng.random() > WHILE_STARTING:
                rig.await_daemon()
            rig.pass_time(rng.uniform(0, 2))
    finally:
        for fault in lasting.values():
            fault.close()

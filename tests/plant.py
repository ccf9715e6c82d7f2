"""A site in a scratch folder: its config, a simulated pump, and the real daemon watching it."""

import contextlib
import io
import json
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav
from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.core.terminal import run_app
from judder.edge.cli import app
from judder.edge.config.load import load_config
from judder.edge.daemon.loop import Daemon
from judder.edge.sources.binary import encode
from judder.edge.store import Store
from judder.edge.store.folder import daemon_lock
from tests.mosquitto import TIMEOUT_S, matching, wait_for
from tests.serial_streams import Board

RATE_HZ = 12_800
RPM = 1797
JUDDER = [sys.executable, "-m", "judder.edge.cli"]


@cache
def pump(seconds, fault=None, seed=0, rate_hz=RATE_HZ):
    """(1, n) samples of the reference machine, running steadily."""
    simulator = Simulator(reference_machine(), rate_hz, seed)
    return simulator.run(seconds, RPM, fault=fault and reference_fault(fault))[None]


def default_machine(source="s", channel=0):
    return {"rpm": RPM, "points": {"de": {"source": source, "channel": channel, "bearing": "6205"}}}


def machine(source="s", channel=0, **settings):
    quick = {"learn_s": 12, "alarm": {"clear_after": 3}}
    return default_machine(source, channel) | quick | settings


def judder(*args):
    """Run the command line in this process: (exit code, standard output, standard error)."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["judder", *map(str, args)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            run_app(app, "judder")
        except SystemExit as stop:
            return stop.code, out.getvalue(), err.getvalue()


class Sensor(Board):
    """A board on a pty that sends binary frames."""

    def __init__(self, link, rate_hz=RATE_HZ):
        super().__init__(link)
        self.source = {"type": "serial", "port": str(link), "format": "frames", "rate_hz": rate_hz}
        self.source["silence_s"] = 600
        self._count = 0

    def wait_until_open(self, pid=None):
        """Opening a port empties it, so what is sent before then is lost."""
        device, fds = os.ttyname(self.near), Path(f"/proc/{pid or os.getpid()}/fd")
        ours = 0 if pid else 1

        def opened():
            with contextlib.suppress(FileNotFoundError):  # another file closes meanwhile
                return [os.path.realpath(fd) for fd in fds.iterdir()].count(device) > ours

        wait_for(opened)

    def frames(self, samples):
        size = 256 // len(samples)
        parts = [
            encode(samples[:, at : at + size], self._count + at)
            for at in range(0, samples.shape[1], size)
        ]
        self._count += samples.shape[1]
        return b"".join(parts)

    def offer(self, data):
        """Send what the pty takes without waiting; returns how many bytes that was."""
        os.set_blocking(self._far, False)
        try:
            return os.write(self._far, data)
        except BlockingIOError:
            return 0

    def play(self, *parts):
        self.send(self.frames(np.hstack(parts)))


class Plant:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.path = self.folder / "judder.yaml"
        self.config = {"site": "plant", "sources": {}, "machines": {"pump": machine()}}
        self.messages = []
        """What `--print` has shown since the daemon last started: (topic, payload)."""
        self.daemon = None

    def configure(self, **sections):
        self.config |= sections
        self.path.write_text(json.dumps(self.config))  # JSON is YAML
        return self

    def wav(self, name, *parts, rate_hz=RATE_HZ):
        write_wav(self.folder / name, Signal(np.hstack(parts), rate_hz))
        return name

    def files(self, *parts):
        """Make one recording of these parts the only source."""
        return self.configure(sources={"s": {"type": "file", "paths": self.wav("s.wav", *parts)}})

    def replay(self, *parts):
        """Run the daemon over one recording, to its end."""
        self.files(*parts)
        with self.running(until_it_ends=True):
            return self

    @contextlib.contextmanager
    def running(self, until_it_ends=False):
        """The daemon on a thread of this process."""
        self.messages, errors = [], []

        def run():
            try:
                self.daemon.run()
            except Exception as error:
                errors.append(error)

        with daemon_lock(self.folder / "state"), self.store() as store:
            self.daemon = Daemon(self.path, load_config(self.path), store, self._hear)
            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            try:
                yield self
            finally:
                self.daemon.stopping = not until_it_ends
                thread.join(TIMEOUT_S)
        assert not thread.is_alive()
        if errors:
            raise errors[0]

    @contextlib.contextmanager
    def process(self, **options):
        """`judder run --print` as a process of its own."""
        self.messages = []
        command = [*JUDDER, "run", "-c", self.path, "--print"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
            reader = threading.Thread(target=lambda: list(map(self._hear, process.stdout)))
            reader.start()
            try:
                yield process
            finally:
                process.kill()
                reader.join()

    def reload(self, **sections):
        """Returns the notice that says how it went."""
        before = len(self._reloads())
        self.configure(**sections)
        self.daemon.reloading = True
        return wait_for(lambda: self._reloads()[before:], "the reload")[0]

    def _reloads(self):
        return [n["text"] for n in self.said("notice") if n["text"].startswith("reload")]

    def _hear(self, line):
        message = json.loads(line)
        self.messages.append((message["topic"], message["payload"]))

    def said(self, suffix, **fields):
        return matching(self.messages, suffix, **fields)

    def wait(self, suffix, **fields):
        return wait_for(lambda: self.said(suffix, **fields), f"{suffix} with {fields}")[0]

    def alarms(self):
        """The machine alarms' events, in short."""
        return [(m["event"], m["diagnosis"]) for m in self.said("/alarm", kind="machine")]

    def store(self):
        return Store(self.folder / "state", self.config["site"])

    def judder(self, *args):
        """The output of a command that must succeed."""
        code, out, err = judder(*args, "-c", self.path)
        assert code == 0, err
        return out

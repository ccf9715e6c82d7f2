"""Hardware-timed accelerometer inputs through NI-DAQmx."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from judder.core.errors import JudderError
from judder.edge.config.sources import NidaqSourceConfig
from judder.edge.config.sources.nidaq import Wiring
from judder.edge.sources.base import BLOCK_S, WAIT_S, Block, SourceError
from judder.edge.sources.timeline import Timeline

BUFFER_S = 10.0  # the default holds 2 s at 51.2 kHz, less than a busy host may stall
TIMEOUT_S = 3.0  # an Ethernet chassis sends in bursts

OVERRUNS = (-200279, -200361, -200010, -209829)
_REMEDIES = {
    (
        -200220,
        -200170,
    ): "check the source's channels against `nilsdev`, and add an Ethernet chassis first",
    (-201388,): "reserve the Ethernet chassis for this computer",
    (-201420,): "another computer has reserved the chassis; release it there, and reserve it here",
    (-200077,): "check rate_hz, range_v and excitation_ma against the module's data sheet",
    (-50103, -200022): "stop the other program that uses the device",
}


class NidaqSource:
    live = True

    def __init__(self, config: NidaqSourceConfig) -> None:
        self._config = config
        self._timeline = Timeline()
        self._wirings = [config.wiring(i) for i in range(len(config.channels))]
        self._g_per_volt = [config.scale(i) for i in range(len(config.channels))]
        self._zero_v = np.array([[w.zero_v if w.input == "voltage" else 0] for w in self._wirings])
        # The driver gives an IEPE input in g.
        self._volts_per_value = np.array(
            [[w.sensitivity_mv_per_g / 1000 if w.input == "iepe" else 1] for w in self._wirings]
        )
        self._task: Any = None
        self._reader: Any = None
        self._rate_hz = config.rate_hz
        self._unsettled_s = 0.0

    def open(self) -> None:
        try:
            import nidaqmx
            from nidaqmx.stream_readers import AnalogMultiChannelReader
        except ImportError:
            raise JudderError(
                "a nidaq source needs the nidaqmx package; install judder with its `ni` extra"
            ) from None
        self.close()
        config = self._config
        with self._explained():
            self._task = task = nidaqmx.Task()
            for wiring in self._wirings:
                self._add_channel(wiring)
            task.timing.cfg_samp_clk_timing(
                config.rate_hz,
                sample_mode=nidaqmx.constants.AcquisitionType.CONTINUOUS,
                samps_per_chan=round(BUFFER_S * config.rate_hz),  # here, the buffer's size
            )
            self._reader = AnalogMultiChannelReader(task.in_stream)
            self._reader.verify_array_shape = False  # it asks the driver anew at every read
            task.start()
            self._rate_hz = float(task.timing.samp_clk_rate)
        self._unsettled_s = config.settle_s if "iepe" in config.input else 0.0
        self._timeline.interrupt()

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        give_up = time.monotonic() + WAIT_S - block_s
        buffer = np.empty((len(self._config.channels), math.ceil(block_s * self._rate_hz)))
        with self._explained():
            while time.monotonic() < give_up:
                if not self._fill(buffer):
                    continue
                if self._unsettled_s <= 0:
                    buffer *= self._volts_per_value
                    buffer -= self._zero_v
                    return self._timeline.block(buffer, self._rate_hz, self._g_per_volt)
                self._unsettled_s -= buffer.shape[1] / self._rate_hz
        return None

    def close(self) -> None:
        task, self._task = self._task, None
        if task is not None:
            from nidaqmx.errors import Error

            with suppress(Error):  # a device that is gone cannot be told to stop
                task.close()

    def _add_channel(self, wiring: Wiring) -> None:
        """Passes every setting, since the defaults are 1,000 mV/g, 5 g and 4 mA."""
        from nidaqmx.constants import (
            AccelSensitivityUnits,
            AccelUnits,
            Coupling,
            ExcitationSource,
            TerminalConfiguration,
        )
        from nidaqmx.errors import DaqError

        channels, range_v = self._task.ai_channels, self._config.range_v
        terminal = TerminalConfiguration[wiring.terminal.upper().replace("DIFFERENTIAL", "DIFF")]
        if wiring.input == "voltage":
            channel = channels.add_ai_voltage_chan(
                wiring.name, terminal_config=terminal, min_val=-range_v, max_val=range_v
            )
            with suppress(DaqError):  # a card that has no choice has no such property
                channel.ai_coupling = Coupling.DC
            return
        range_g = 1000 * range_v / wiring.sensitivity_mv_per_g
        channels.add_ai_accel_chan(
            wiring.name,
            terminal_config=terminal,
            min_val=-range_g,
            max_val=range_g,
            units=AccelUnits.G,
            sensitivity=wiring.sensitivity_mv_per_g,
            sensitivity_units=AccelSensitivityUnits.MILLIVOLTS_PER_G,
            current_excit_source=ExcitationSource.INTERNAL,
            current_excit_val=self._config.excitation_ma / 1000,
        )

    def _fill(self, buffer: np.ndarray) -> bool:
        """Reads one block. After an overrun the task starts again, behind a gap."""
        from nidaqmx.errors import DaqError

        wanted = buffer.shape[1]
        try:
            count = self._reader.read_many_sample(buffer, wanted, timeout=TIMEOUT_S)
        except DaqError as error:
            if error.error_code not in OVERRUNS:
                raise
            self._task.stop()
            self._task.start()
            count = 0
        if count < wanted:
            self._timeline.interrupt()
        return bool(count == wanted)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Any error ends the task: which code an unplugged device gives is not documented."""
        from nidaqmx.errors import DaqError, Error

        try:
            yield
        except Error as error:
            self.close()
            cause = str(error).strip().split("\n")[0].rstrip(".")
            if not isinstance(error, DaqError):
                raise SourceError(f"{cause}; install the NI-DAQmx driver") from error
            remedy = next(
                (text for codes, text in _REMEDIES.items() if error.error_code in codes),
                "check the device's power and cable",
            )
            raise SourceError(f"NI-DAQmx error {error.error_code}: {cause}; {remedy}") from error

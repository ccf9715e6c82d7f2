"""The recordings that a machine's `support:` names, as examples."""

import hashlib

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions, open_recording
from judder.edge.analysis.readings import Example
from judder.edge.config.machine import SCALE_KEYS, MachineConfig


def read_support(machine: MachineConfig, only: str | None = None) -> list[Example]:
    """One example for each file, or for each file with the label `only`."""
    examples = []
    for i, entry in enumerate(machine.support):
        if only not in (None, entry.label):
            continue
        points = [entry.point] if entry.point else list(machine.points)
        options = ReadOptions(entry.rate_hz, **entry.model_dump(include=SCALE_KEYS), count=None)
        for path in entry.files:
            try:
                recording = open_recording(path, options)
                signal = recording.signal()
            except JudderError as error:
                raise JudderError(f"support[{i}].files: {error}") from error
            channels = [machine.points[point].channel for point in points]
            whole_source = len(signal.samples) > max(len(points), *channels)
            rows = zip(points, signal.samples[channels if whole_source else ...], strict=False)
            signals = {point: Signal(row[None], signal.rate_hz) for point, row in rows}
            rpm = entry.rpm or recording.rpm
            examples.append(Example(entry.label, signals, rpm, scaled=recording.scaled))
    return examples


def support_key(example: Example) -> str:
    """Knows a support file by its samples, so that a new recording under the old name is new."""
    digest = hashlib.sha256(example.label.encode())
    for signal in example.signals.values():
        digest.update(signal.samples.tobytes())
    return digest.hexdigest()

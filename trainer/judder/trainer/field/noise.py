"""A site's labels, asked in noise that the examples lack, with and without the MSWT."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.signal import ShortTimeFFT, get_window

from judder.core.dsp.mswt import MswtParams, row_frequencies
from judder.core.dsp.signal import Floats
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import Model
from judder.core.model.frontend import FrontEnd
from judder.trainer.field.ablation import MSWT, with_front_end, without
from judder.trainer.field.contenders import Contender, Judder, Plain
from judder.trainer.field.plan import Record
from judder.trainer.field.protocols import Figures, Rigs, count
from judder.trainer.windows import add_noise

_SNRS_DB = (10, 0)
_TAUGHT_S, _ASKED_S = 2.0, 1.0
_SEGMENT = 128  # resolves the lowest rows, and is as long as two columns


class _Spectrogram(FrontEnd):
    """The MSWT's rival: a short-time Fourier transform, on the same rows and columns."""

    def images(self, windows: Floats, params: MswtParams) -> Floats:
        transform = ShortTimeFFT(get_window("hann", _SEGMENT), self.window // params.columns, 1)
        power = transform.spectrogram(windows, p0=0, p1=params.columns)
        rows = np.log(row_frequencies(params))
        apart = np.log(transform.f[1:]) - rows[:, None]
        sizes = np.sqrt(np.exp(-2 * (apart / (rows[1] - rows[0])) ** 2) @ power[:, 1:])
        return np.repeat(sizes[:, None], len(params.frequency_scales), 1).astype(np.float32)


def labels_in_noise(model: Model, rigs: Rigs) -> Iterator[tuple[str, str, str]]:
    models = {
        "": model,
        ", without the MSWT": without(model, MSWT),
        ", a spectrogram in its place": with_front_end(model, _Spectrogram),
    }
    for snr_db in _SNRS_DB:
        plain = _asked(Plain(), rigs, snr_db)
        for name, used in models.items():
            for figure, ours in _asked(Judder(used), rigs, snr_db).items():
                shares = ("{}/{}".format(*found) for found in (ours, plain[figure]))
                yield f"{snr_db} dB{name}: {figure}", next(shares), next(shares)


def _asked(contender: Contender, rigs: Rigs, snr_db: float) -> Figures:
    """Teach every class at one load or speed; ask a later second of each fault, at every one."""

    def noisy(record: Record, rng: np.random.Generator) -> Record:
        signal = record.part(_TAUGHT_S, _TAUGHT_S + _ASKED_S).signal
        buried = add_noise(signal.samples, snr_db, rng)
        return replace(record, signal=replace(signal, samples=buried))

    def trials() -> Iterator[tuple[str, bool]]:
        for name, records in rigs.items():
            rng = np.random.default_rng(0)
            queries = [noisy(record, rng) for record in records if not record.healthy]
            for condition in dict.fromkeys(record.condition for record in records):
                taught = [r.part(0, _TAUGHT_S) for r in records if r.condition == condition]
                labels = {record.label for record in taught} | {HEALTHY}
                for query in queries:
                    diagnosis = contender.answer(taught, query).diagnosis
                    yield f"{name}: right label", diagnosis == query.label
                    yield f"{name}: wrong label", diagnosis in labels - {query.label}

    return count(trials())

"""The built-in model's view of an observation: each family of lines beside its baseline.

Nothing here depends on gain or on sample rate, except the shaft harmonics' velocity.
"""

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import BAND_CENTRES_HZ
from judder.core.features.lines import (
    BROAD,
    FAMILIES,
    NOISE_STRENGTH,
    READINGS,
    SHAFT_ORDERS,
    SLIP,
    SPIKINESS,
    strength,
)
from judder.core.features.observation import Frame, Lines, Observation, Pool
from judder.core.features.signature import SIGNATURE_SIZE, signature
from judder.core.machine.bearings import CATALOGUE
from judder.core.speed.harmonics import Speed
from judder.core.speed.tones import slide

_FROM_BASELINE = [0, BROAD, SPIKINESS, 4, 5, 6]  # its strength, spikiness and first harmonics
FAMILY_SIZE = READINGS + len(_FROM_BASELINE) + len(FAMILIES) + 9
LINES_SIZE = 2 * len(FAMILIES) * FAMILY_SIZE
SHAFT_SIZE = 5 * len(SHAFT_ORDERS)
CONTEXT_SIZE = 14
EVIDENCE_SIZE = LINES_SIZE + SHAFT_SIZE + CONTEXT_SIZE

# A band that always showed a line is less telling than one where it is new, but not worthless.
_BASELINE_DISCOUNT = 0.6
_WITHIN = (BANDS_HZ[:, :1] <= BAND_CENTRES_HZ) & (BANDS_HZ[:, 1:] > BAND_CENTRES_HZ)
_WEIGHTS = _WITHIN * BAND_CENTRES_HZ  # wider bands carry more of an envelope band's noise


def telling_bands(lines: Floats, before: Floats | None) -> np.ndarray:
    """(2, FAMILIES): the band where each family stands out most, allowing for the baseline."""
    growth = strength(lines)
    if before is not None:
        growth = growth - _BASELINE_DISCOUNT * np.nan_to_num(strength(before), nan=1.0)
    return np.asarray(np.nan_to_num(growth, nan=-9).argmax(axis=1))


def evidence(now: Observation, baseline: Observation | None) -> Floats:
    """(EVIDENCE_SIZE,) float32: the families of lines, the shaft harmonics, then the context."""
    if (lines := now.lines) is None:
        return np.zeros(EVIDENCE_SIZE, np.float32)
    context = np.zeros(CONTEXT_SIZE)
    turns = lines.speed.shaft_hz * now.frame_s
    context[:3] = np.log(now.frames), np.log(turns / 40), min(lines.speed.certainty, 2)
    rise = np.full(len(BAND_CENTRES_HZ), np.nan)
    before = baseline.lines if baseline else None
    if baseline and before:
        rise = np.clip((now.bands_db - baseline.bands_db) / 15, -2, 3)
        ratio, best, same = slide(baseline.tones, now.tones)
        faster = np.log(lines.speed.shaft_hz / before.speed.shaft_hz)
        known = np.sort(rise[~np.isnan(rise)])
        context[3:] = [
            1,
            np.log(baseline.frames),
            min(before.speed.certainty, 2),
            2 * faster,
            min(20 * abs(faster), 1.5),
            same,
            (best - same) * min(20 * abs(np.log(ratio)), 1),
            *known[[1, len(known) // 2, -2]],
            np.nanmean(rise[:12]),
        ]
    parts = [_families(lines, before, rise), _shaft(lines, before), context]
    return np.concatenate([part.ravel() for part in parts]).astype(np.float32)


def evidence_input(named_by: Floats | None = None, told_apart_by: Floats | None = None) -> Floats:
    """The graph's `evidence` input: an `evidence` and a `signature`, zeros for either if absent."""
    return np.concatenate(
        [
            np.zeros(EVIDENCE_SIZE, np.float32) if named_by is None else named_by,
            np.zeros(SIGNATURE_SIZE, np.float32) if told_apart_by is None else told_apart_by,
        ]
    )


def check_evidence(rate_hz: float) -> Floats:
    """`evidence_input` for a fixed second of a ringing defect in noise, for a check vector."""
    n = np.arange(round(rate_hz), dtype=np.uint64)
    noise = (n * n * n * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24  # a fixed hash
    ringing = np.exp(-(n % 113.0) / 9) * np.sin(2 * np.pi * 0.27 * n)
    frame = Frame((noise + ringing).astype(np.float32), rate_hz)
    orders = CATALOGUE["6205"]
    lines = Pool([frame]).read(Speed(rate_hz / 113 / orders.bpfo, 1.0), orders)
    # Means over every band: which single band is best may turn on a rounding error.
    summary = np.zeros(EVIDENCE_SIZE, np.float32)
    summary[:LINES_SIZE] = np.repeat(np.nanmean(strength(lines.envelope), axis=1), FAMILY_SIZE)
    return evidence_input(summary, signature(frame, frame.spectrum.top_hz))


def _families(now: Lines, was: Lines | None, rise: Floats) -> Floats:
    """(2, FAMILIES, FAMILY_SIZE)"""
    lines, before = now.envelope, None if was is None else was.envelope
    band = telling_bands(lines, before)
    version, family = np.arange(2)[:, None], np.arange(len(FAMILIES))
    before = np.zeros_like(lines) if before is None else before
    chosen = lines[version, band, family].astype(np.float32)
    chosen[..., SLIP] *= 40
    heard = _WEIGHTS * ~np.isnan(rise)
    band_rise = heard @ np.nan_to_num(rise) / np.maximum(heard.sum(axis=1), 1)
    low_hz, high_hz = BANDS_HZ[band, 0], BANDS_HZ[band, 1]
    return np.concatenate(
        [
            chosen,
            np.nan_to_num(before[version, band, family][..., _FROM_BASELINE], nan=NOISE_STRENGTH),
            strength(lines)[version, band],
            _across_bands(lines),
            _across_bands(before),
            np.stack([band_rise[band], np.log((high_hz - low_hz) / 1500), low_hz == 0], axis=-1),
        ],
        axis=-1,
    )


def _across_bands(lines: Floats) -> Floats:
    """(2, FAMILIES, 3): each family's strength in its best band, its best four, and all."""
    ranked = np.sort(strength(lines[:, ~np.isnan(lines[0, :, 0, 0])]), axis=1)
    return np.stack([ranked[:, -1], ranked[:, -4:].mean(axis=1), ranked.mean(axis=1)], axis=-1)


def _shaft(now: Lines, before: Lines | None) -> Floats:
    """(5, SHAFT_ORDERS): velocity, its pattern, prominence, growth, and prominence before."""
    velocity, prominence = now.shaft
    growth, was = (
        (0 * now.shaft) if before is None else (velocity - before.shaft[0], before.shaft[1])
    )
    pattern = np.maximum(velocity - velocity.max(), -40)
    rows = [np.maximum(velocity, -40), pattern, np.minimum(prominence, 45), growth, was]
    return np.asarray(np.clip(np.stack(rows), -45, 45) / 20)

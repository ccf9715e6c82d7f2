"""Checks for samples that were lost on the way, with no counter to show it."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.instrument.channel import LIVELY_QUANTA, Channel, mean_of, parts, quantum_of
from judder.edge.instrument.health import Health, Status

FILLED_SHARE = 0.005  # fewer add less noise than the sensor does
FILLED_SAMPLES = 2048  # of each quarter of a frame; enough to count them
FILLED_EXCESS = 4.0  # by chance, a step of zero is half as common as a step of one bit

SPLICE_SAMPLES = 4096  # the part that is searched for a period; the whole frame then confirms it
SPLICE_PERIODS = np.arange(7, 33)  # shorter ones look like a tone locked to the sample clock
COMMONEST_SPLICE = 9  # one in ten is tried on the whole frame, even if the search misses it
SPLICE_CONTRAST = 3.0  # tones and spikes disturb two places or more
IN_STEP_CYCLES = 0.005  # either way, in each period: noise has a hundredth of its power there
IN_STEP_SHARE = 0.05  # of the power: fainter tones fold into no odd place
SPLICE_SIGMAS = 8.0  # never by chance, in years of frames
# The lowest and highest harmonic of each period: splices raise both, a machine only the lowest.
_SPLICE_BINS = np.rint(
    SPLICE_SAMPLES / SPLICE_PERIODS * [np.ones_like(SPLICE_PERIODS), SPLICE_PERIODS // 2]
).astype(int)


def filled(channel: Channel) -> Health | None:
    """Lost samples that a driver replaced with zeros or with the sample before."""
    samples = channel.samples[1:]
    for filler, values in (("zeros", samples), ("repeats", channel.steps)):
        quarters = (parts(each, 4)[:, :FILLED_SAMPLES] for each in (values, channel.step_sizes))
        if not all(map(_too_often_zero, *quarters)):
            continue
        marked = values == 0
        if filler == "repeats":  # a few clipped peaks repeat, too
            marked &= (samples > channel.low) & (samples < channel.high)
        # A filler breaks the waveform; the zero crossings of a pure tone do not.
        bends = np.abs(np.diff(channel.steps))
        if marked.mean() > FILLED_SHARE and bends[marked[:-1]].mean() > bends.mean() / 4:
            return Health(
                Status.OUT_OF_SPEC,
                f"{marked.mean():.0%} of samples are missing, filled with {filler}; check the link",
            )
    return None


def _too_often_zero(values: Floats, step_sizes: Floats) -> bool:
    """Whether zero is far more common than the values next to it, in a signal that moves."""
    zeros = np.count_nonzero(values == 0)
    if zeros < FILLED_SHARE * len(values):
        return False
    sizes = np.abs(values)
    quantum = min(quantum_of(step_sizes), quantum_of(sizes))
    by_chance = (np.count_nonzero(sizes < 1.5 * quantum) - zeros) / 2
    lively = np.count_nonzero(step_sizes > LIVELY_QUANTA * quantum)
    return bool(zeros > FILLED_EXCESS * by_chance + 2 and lively > len(values) / 5)


def spliced(channel: Channel) -> Health | None:
    """Every k-th sample left out. The step across each splice spans two sample times, so when
    the steps are folded at the right period, one place in the fold differs and no other does.
    """
    sizes = channel.step_sizes
    if len(sizes) < SPLICE_SAMPLES:
        return None
    comb = np.abs(np.fft.rfft(sizes[:SPLICE_SAMPLES])[_SPLICE_BINS]).min(axis=0)
    order = comb.argsort()
    likeliest = order[-2:][comb[order[-2:]] > 2.5 * comb[order[len(order) // 2]]]
    for period in sorted({COMMONEST_SPLICE, *SPLICE_PERIODS[likeliest].tolist()}):
        folded = sizes[: len(sizes) // period * period].reshape(-1, period)
        means = mean_of(folded.T)
        usual = np.sort(means)[period // 2]
        runner_up, odd = np.sort(np.abs(means - usual))[-2:]
        # Two steps are at most twice one step; a train of impacts gives more.
        alone = SPLICE_CONTRAST * runner_up < odd < 1.3 * usual
        clear = odd > SPLICE_SIGMAS * sizes.std() / np.sqrt(len(folded))
        if not (alone and clear) or _keeps_step(channel.steps, period):
            continue
        if _in_every_turn(folded[:, np.abs(means - usual).argmax()] - usual):
            return Health(
                Status.OUT_OF_SPEC, f"one sample in {period + 1} is missing; check the link"
            )
    return None


def _keeps_step(steps: Floats, period: int) -> bool:
    """Whether the signal's tones repeat in about so many samples. They fold as a splice does."""
    power = np.square(np.abs(np.fft.rfft(steps)))
    cycles = np.fft.rfftfreq(len(steps)) * period
    in_step = np.abs(cycles - np.rint(cycles)) < IN_STEP_CYCLES
    return bool(power[in_step].sum() > IN_STEP_SHARE * power.sum())


def _in_every_turn(excess: Floats) -> bool:
    """A rectifier's spikes can keep step with the clock too, but in every second or third turn."""
    shares = (excess[i::n].mean() / excess.mean() for n in (2, 3, 5) for i in range(n))
    return bool(min(shares) > 0.3)

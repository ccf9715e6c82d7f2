"""How a measurement differs from a baseline."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import BAND_CENTRES_HZ, decibels, total_db, velocity_per_g
from judder.core.features.lines import SHAFT_ORDERS
from judder.core.features.orders import Contrast
from judder.core.speed.tones import Fate, fate
from judder.edge.analysis.baseline.orders import contrast, fixed_tones_db
from judder.edge.analysis.baseline.reference import (
    BANDS,
    CLEAR_LINE_DB,
    FIRST_ORDER,
    FLOOR,
    SHAFT,
    TONES,
    VELOCITY,
    Baseline,
    Profile,
    at_speed,
    chance_db,
    measurable,
    profile,
    top_hz,
)
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Gap, Measurement, as_spiky
from judder.edge.analysis.policy import Policy

# What a baseline has not had time to see: warm-up, then the day's cycle of load and temperature.
_DRIFT_SPANS_S, _DRIFT_DB = (60.0, 3600.0, 86_400.0), (1.0, 0.8, 0.2)
_LINE_DRIFT_DB = 1.2  # a shaft line follows load and temperature more than a band does
_OVER_PEAK_DB = 1.5  # a load that was learned may come back a little heavier
_LEAST_LINE_DB = -20.0  # 0.1 mm/s
_LEAST_HARMONIC_DB = 0.0  # 1 mm/s: at another speed, a smaller one may have met a resonance
_FREAK_BANDS = 3  # at another speed a tone or two may sit on a resonance; damage lifts many bands
_SAME_REACH = 1.2  # of two top bands: one band apart
_TYPICAL_DB_PER_DECADE = 35.0  # of the RMS, for a tenth of the speed
_MM_S_PER_G = velocity_per_g(BAND_CENTRES_HZ)
_BAND_EDGES_HZ = np.sqrt(BAND_CENTRES_HZ[:-1] * BAND_CENTRES_HZ[1:])


@dataclass(frozen=True, eq=False)
class Change:
    baseline: Baseline
    gap: Gap
    in_state: bool
    """The baseline is of this speed, load and sample rate."""
    rise: Profile
    """Over what the baseline predicts."""
    excess: Profile
    """Over what it allows."""
    score: float
    """The largest rise as a share of what is allowed: over 1 is a change."""
    whole_score: float
    """The same for the signal as a whole: its RMS, and its blows."""
    risen: bool
    """Something has risen beyond its scatter, if only by a little."""
    overall_db: float
    """The rise of the RMS, beyond what speed explains."""
    fall_db: float
    """Its fall, beyond what speed and load explain."""
    contrast: Contrast | None
    """The spectra in orders beside the baseline's; None without a speed."""
    resonance_db: float = 0.0
    """What its tones were allowed, for being at a speed that was never heard before."""
    covered: bool = False
    """Learning is over, and this speed and load are among those learned."""

    @property
    def changed(self) -> bool:
        return self.score > 1

    @property
    def floor_db(self) -> float:
        """The rise of the floor's median band."""
        heard = self.rise[FLOOR][~np.isnan(self.rise[FLOOR])]
        return float(np.median(heard)) if len(heard) else 0.0

    @cached_property
    def typical_db(self) -> float:
        """The rise of the median band."""
        return float(np.nanmedian(self.rise[BANDS]))


def hears_alike(baseline: Baseline, now: Measurement) -> bool:
    """What hears less can be judged by a finished baseline, but cannot add to one."""
    reach = top_hz(now.observed) / top_hz(baseline.typical.observed)
    return reach < _SAME_REACH and (baseline.frozen or reach > 1 / _SAME_REACH)


def is_in_state(baseline: Baseline, now: Measurement, gap: Gap, policy: Policy) -> bool:
    near = abs(gap.log_ratio) <= policy.same_speed and not other_load(baseline, now)
    return near and hears_alike(baseline, now) and not _has_lost_a_tone(baseline, now, gap, policy)


def _has_lost_a_tone(baseline: Baseline, now: Measurement, gap: Gap, policy: Policy) -> bool:
    """Where nothing else tells the speed. A fault only adds, and a loose mount takes noise too."""
    old, new = baseline.typical.observed, now.observed
    if now.rpm or now.sure_of_speed or _largest(old.floor_db - new.floor_db) > policy.bound_db:
        return False
    unlike = gap.likeness < policy.same_tones / 2 and new.frame_s >= LEAST_TONEFUL_S
    if unlike and as_spiky(old, new) and fate(old.tones, new.tones) == Fate.REPLACED:
        return True
    loud = old.bands_db > total_db(old.bands_db) + decibels(np.array(policy.slight_share))
    return _largest((old.bands_db - new.bands_db)[loud]) > policy.bound_db


def compare(
    baseline: Baseline,
    now: Measurement,
    gap: Gap,
    policy: Policy,
    resonant: bool = False,
    loudest_db: float = -np.inf,
) -> Change:
    """`resonant`: at a speed that the baseline has not heard, a tone may have met a resonance.
    `loudest_db` is the RMS of the machine's loudest state."""
    resonance_db = policy.resonance_db * _unheard(baseline, gap, policy) if resonant else 0.0
    in_state = is_in_state(baseline, now, gap, policy)
    usual, levels = profile(baseline.typical.observed), profile(now.observed)
    usual = {group: usual[group] for group in levels if group in usual}
    # A speed that was searched for may be another shaft's, or that of a drive with few tones.
    astray = not (in_state and now.rpm) and not cursors_agree(baseline, now, gap, policy)
    if astray:
        usual.pop(SHAFT, None)
    clear = {g: db for g, db in measurable(baseline.typical.observed).items() if g in usual}
    sigma = _scatter(baseline, now, usual)
    expected = at_speed(usual, gap.log_ratio)
    if in_state:
        limit = _own_limits(baseline, clear, sigma, gap, policy)
        if not (now.rpm or now.sure_of_speed):  # a slow change of speed may have gone unseen
            limit[BANDS] = _with_next_bands(limit[BANDS])
    else:
        expected[BANDS] = _with_tones_moved(expected[BANDS], gap.log_ratio)
        limit = _limits_elsewhere(baseline, clear, now, gap, policy)
    if SHAFT in limit:  # even slip can move a cursor onto a tone that its band always held
        limit[SHAFT] = np.fmax(limit[SHAFT], _band_velocities_db(usual, now) + policy.least_rise_db)
    quieter_db = min(max(loudest_db - baseline.rms_db, 0.0), policy.quiet_state_db)
    limit = _with_slight_additions(limit, expected, quieter_db, now, policy)
    limit |= {group: limit[group] + resonance_db for group in TONES if group in limit}
    rise: Profile = {group: levels[group] - expected[group] for group in usual}
    excess: Profile = {group: levels[group] - limit[group] for group in usual}
    if in_state and now.observed.frame_s >= LEAST_TONEFUL_S:  # the bands watch it more closely
        excess[VELOCITY][:] = np.nan
    elif not in_state:
        excess[BANDS][np.argsort(np.nan_to_num(-excess[BANDS], nan=99))[:_FREAK_BANDS]] = np.nan
    if SHAFT in usual and (lines := now.observed.lines):
        least_db = np.where(FIRST_ORDER | in_state, _LEAST_LINE_DB, _LEAST_HARMONIC_DB)
        excess[SHAFT][(lines.shaft[0] < least_db) | (lines.shaft[1] < CLEAR_LINE_DB)] = np.nan

    # What a faster rate newly hears counts toward the RMS; what a slower one misses does not.
    heard_db = total_db(np.where(np.isnan(levels[BANDS]), np.nan, usual[BANDS]))
    louder_db, decades = total_db(levels[BANDS]) - heard_db, gap.log_ratio / np.log(10)
    overall_db = louder_db - float(at_speed({BANDS: np.zeros(1)}, gap.log_ratio)[BANDS][0])
    wider = np.isnan(usual[BANDS]).sum() > np.isnan(levels[BANDS]).sum() + 1
    allowed_db = policy.plain_db + policy.other_state_db * (wider + other_load(baseline, now))
    allowed_db += resonance_db
    whole_score = max(overall_db / allowed_db, _blows_score(baseline, now, gap, policy))
    score = max(whole_score, share_of_limit(rise, excess))
    fall_db = _TYPICAL_DB_PER_DECADE * min(decades, 0) - louder_db
    sigmas = (rise[BANDS] - _off_speed_db(baseline, gap, policy) - resonance_db) / sigma[BANDS]
    tones_db = policy.resonance_db if astray and in_state else resonance_db
    beside = contrast(baseline, now.observed, gap.log_ratio, tones_db, not in_state, astray)
    return Change(
        baseline=baseline,
        gap=gap,
        in_state=in_state,
        rise=rise,
        excess=excess,
        score=score,
        whole_score=whole_score,
        risen=score > 1 or (in_state and _largest(sigmas) > policy.risen_sigmas),
        overall_db=overall_db,
        fall_db=fall_db - policy.bound_db * other_load(baseline, now),
        contrast=replace(beside, floor_rises_db=rise[FLOOR])
        if beside and beside.typical
        else beside,
        resonance_db=resonance_db,
    )


def share_of_limit(rise: Profile, excess: Profile) -> float:
    """The largest rise, as a share of what is allowed."""
    return max(_largest(rise[group] / (rise[group] - excess[group])) for group in rise)


def _blows_score(baseline: Baseline, now: Measurement, gap: Gap, policy: Policy) -> float:
    """With no speed no defect's lines can be read, but its blows still make the signal spiky."""
    old, new = baseline.typical.observed, now.observed
    if new.speed or new.frames < policy.settle_frames or new.frame_s < LEAST_TONEFUL_S:
        return 0.0
    # A machine that was spiky when sound is more so at some speeds than at others.
    same = abs(gap.log_ratio) <= policy.same_speed and gap.likeness > policy.surely_same_tones
    return (new.spikiness - old.spikiness) / max(policy.spikier, 0.0 if same else old.spikiness)


def cursors_agree(baseline: Baseline, now: Measurement, gap: Gap, policy: Policy) -> bool:
    """Whether both sets of lines were read at their true speeds, as far as the gap tells."""
    old, new = baseline.typical.observed.speed, now.observed.speed
    return bool(
        old and new and abs(np.log(new.rpm / old.rpm) - gap.log_ratio) <= 2 * policy.same_speed
    )


def other_load(baseline: Baseline, now: Measurement) -> bool:
    return None not in (now.load_band, baseline.load_band) and now.load_band != baseline.load_band


def _drift_db(baseline: Baseline) -> float:
    return float(np.interp(np.log(baseline.span_s + 1), np.log(_DRIFT_SPANS_S), _DRIFT_DB))


def _scatter(baseline: Baseline, now: Measurement, usual: Profile) -> Profile:
    chance, sigma = chance_db(now.observed.frame_s), {}
    for group in usual.keys() & baseline.stats.keys():
        stat = baseline.stats[group]
        variance = np.maximum(stat.variance, chance[group] ** 2 / np.sqrt(now.observed.frames))
        sigma[group] = np.sqrt(variance * (1 + 1 / stat.count) + _drift_db(baseline) ** 2)
    if SHAFT in usual:
        sigma[SHAFT] = np.sqrt(baseline.stats["shaft"].variance[0] + _LINE_DRIFT_DB**2)
    return sigma


def _unheard(baseline: Baseline, gap: Gap, policy: Policy) -> float:
    """From 0 among the speeds that a baseline has heard, to 1 a step beyond them."""
    seen = baseline.stats.get("found_hz")
    spread = 2 * float(np.sqrt(seen.variance) / seen.mean) if seen else 0.0
    return min(max(abs(gap.log_ratio) - spread, 0) / policy.speed_step, 1)


def _off_speed_db(baseline: Baseline, gap: Gap, policy: Policy) -> float:
    return policy.off_speed_db * _unheard(baseline, gap, policy) ** 2


def _ceiling(baseline: Baseline, group: str, mean: Floats, policy: Policy) -> Floats:
    """A level that has settled just under its ceiling still has room to scatter, but no more."""
    ceiling = baseline.ceiling.get(group, mean + policy.bound_db)
    return np.asarray(np.clip(mean + policy.least_rise_db, ceiling, ceiling + policy.level_step_db))


def _own_limits(
    baseline: Baseline, usual: Profile, sigma: Profile, gap: Gap, policy: Policy
) -> Profile:
    off_db, limits = _off_speed_db(baseline, gap, policy), {}
    for group, mean in usual.items():
        ceiling = learned = _ceiling(baseline, group, mean, policy)
        if baseline.frozen and group in sigma:
            learned = mean + np.maximum(policy.sigmas * sigma[group], policy.least_rise_db)
            learned = np.fmax(learned, baseline.peak.get(group, mean) + _OVER_PEAK_DB)
        limits[group] = np.minimum(learned + off_db, ceiling + off_db * (group == BANDS))
    return at_speed(limits, gap.log_ratio)


def _limits_elsewhere(
    baseline: Baseline, usual: Profile, now: Measurement, gap: Gap, policy: Policy
) -> Profile:
    ceiling = {group: _ceiling(baseline, group, mean, policy) for group, mean in usual.items()}
    limits = at_speed(ceiling, gap.log_ratio)
    limits[BANDS] = _with_tones_moved(limits[BANDS], gap.log_ratio) + policy.other_state_db
    if SHAFT in limits and (speed := now.observed.speed):
        fixed_db = fixed_tones_db(baseline, speed.shaft_hz) + policy.bound_db
        limits[SHAFT] = np.maximum(limits[SHAFT] + policy.other_state_db * ~FIRST_ORDER, fixed_db)
    return {g: db + policy.other_state_db * other_load(baseline, now) for g, db in limits.items()}


def _with_slight_additions(
    limit: Profile, expected: Profile, quieter_db: float, now: Measurement, policy: Policy
) -> Profile:
    """Room for what is slight beside the machine itself, however it stands out in a quiet band.
    A neighbour is no fainter in a state that is `quieter_db` under the machine's loudest."""
    power = {group: np.nan_to_num(10 ** ((db + quieter_db) / 10)) for group, db in expected.items()}
    velocity = power[BANDS] @ _MM_S_PER_G**2 * policy.slight_velocity_share
    # A short record shows no defect lines, so its floor is the only early sign, and gets less room.
    floor_share = policy.slight_floor_share / (2 if now.observed.frame_s < LEAST_TONEFUL_S else 1)
    # A neighbour's 1x may lie on the machine's own, but an unbalance must show early.
    first_share = policy.slight_share / policy.slight_velocity_share
    slight = {
        BANDS: np.minimum(policy.slight_share * power[BANDS].sum(), velocity / _MM_S_PER_G**2),
        FLOOR: np.full(1, floor_share * power[BANDS].sum()),
        SHAFT: velocity * np.where(FIRST_ORDER, first_share, 1),
        VELOCITY: np.full(1, 10 ** (_LEAST_LINE_DB / 10)),
    }
    if not power[FLOOR].any():  # the bands alone must then watch the floor
        slight[BANDS] = np.zeros(1)
    wider = {group: decibels(10 ** (db / 10) + slight[group]) for group, db in limit.items()}
    # Among loud tones much noise is slight; a plain rise must be slight beside the floor too.
    among_noise = 10 ** (limit[FLOOR] / 10) + policy.slight_noise_share * power[FLOOR].sum()
    most_db = np.maximum(expected[FLOOR] + policy.plain_db, decibels(among_noise))
    return wider | {FLOOR: np.minimum(wider[FLOOR], most_db)}


def _band_velocities_db(levels: Profile, now: Measurement) -> Floats:
    """(SHAFT_ORDERS,) of the bands in which the shaft's lines now lie."""
    assert now.observed.speed
    bands = _BAND_EDGES_HZ.searchsorted(SHAFT_ORDERS * now.observed.speed.shaft_hz)
    return np.asarray(levels[BANDS][bands] + decibels(_MM_S_PER_G[bands] ** 2))


def _with_tones_moved(bands_db: Floats, log_ratio: float) -> Floats:
    """What bands may hold at another speed: the resonances that stay, or the tones that move."""
    octaves = np.log(BAND_CENTRES_HZ)
    moved_db = np.interp(octaves - log_ratio, octaves, bands_db)
    return np.where(np.isnan(bands_db), np.nan, np.fmax(bands_db, moved_db))


def _with_next_bands(bands_db: Floats) -> Floats:
    """What they may hold if tones have crept over their edges."""
    beside_db = np.fmax(np.append(bands_db[1:], np.nan), np.append(np.nan, bands_db[:-1]))
    return np.where(np.isnan(bands_db), np.nan, np.fmax(bands_db, beside_db))


def _largest(values: Floats) -> float:
    return float(np.fmax.reduce(values, initial=0.0))

import numpy as np
import pytest

from judder.edge.sources.rate import RateMeter, prompt_pace

NOMINAL_HZ = 3200.0


def measured(sent_by, seconds, stalls=()):
    """Polls as the source does; `sent_by(t)` is how many samples the board has sent by then."""
    meter, rng, seen, history = RateMeter(NOMINAL_HZ), np.random.default_rng(0), 0, set()
    for now_s in np.cumsum(rng.uniform(0.04, 0.06, int(seconds / 0.05))):
        count = int(sent_by(now_s - rng.uniform(0, 0.02))) - seen
        if count > 0 and not any(start < now_s < end for start, end in stalls):
            meter.add(now_s, count)
            seen += count
            history.add((meter.rate_hz, meter.concern))
    return meter, history


@pytest.mark.parametrize("error", [-0.1, -0.04, 0.01, 0.04])
def test_a_clock_error_is_adopted_once(error):
    true_hz = NOMINAL_HZ * (1 + error)
    meter, history = measured(lambda t: true_hz * t, 400, stalls=[(100, 103)])
    assert meter.rate_hz == pytest.approx(true_hz, rel=0.001)
    assert history == {(NOMINAL_HZ, ""), (meter.rate_hz, "")}


@pytest.mark.parametrize(
    "signal_s",
    [
        pytest.param(lambda t: t * 1.00005, id="a crystal"),
        pytest.param(lambda t: t * 30, id="a fast replay"),
        pytest.param(lambda t: t * 0.5, id="a slow replay"),
        pytest.param(lambda t: t // 2.1 * 2, id="bursts"),
        pytest.param(lambda t: t // 10 * 9.4 + min(t % 10, 9.4), id="pauses"),
        pytest.param(lambda t: t + 0.4 * np.sin(t / 4), id="an uneven writer"),
    ],
)
def test_the_configured_rate_stands(signal_s):
    _, history = measured(lambda t: NOMINAL_HZ * signal_s(t), 280, stalls=[(30, 34), (90, 90.4)])
    assert history == {(NOMINAL_HZ, "")}


def test_a_lasting_gross_mismatch_is_reported_and_not_adopted():
    meter, _ = measured(lambda t: 1600 * t, 400)
    assert meter.rate_hz == NOMINAL_HZ
    assert "1600 samples a second but rate_hz is 3200" in meter.concern


def test_a_restart_begins_at_the_proven_rate_unless_the_config_has_changed():
    assert RateMeter(NOMINAL_HZ, 3072.0).rate_hz == 3072
    assert RateMeter(1600.0, 3072.0).rate_hz == 1600


@pytest.mark.parametrize("stall_s", [(0.0, 0.0), (-1.0, 0.3), (1.0, 2.0), (2.2, 3.0)])
def test_a_busy_host_does_not_bend_the_pace_of_a_few_seconds(stall_s):
    sent_s = np.arange(-1, 3, 0.05)
    # What has queued up comes at four times its own pace.
    late_s = np.where(sent_s > stall_s[0], stall_s[1] + (sent_s - stall_s[0]) / 4, -np.inf)
    came_s = np.maximum(sent_s, late_s) + np.random.default_rng(0).uniform(0, 0.02, len(sent_s))
    assert prompt_pace(came_s, sent_s * NOMINAL_HZ) == pytest.approx(NOMINAL_HZ, rel=0.01)

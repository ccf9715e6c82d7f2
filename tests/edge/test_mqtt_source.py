import json
import tracemalloc
from subprocess import run

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.packets import Received
from judder.edge.config.network import MqttConfig
from judder.edge.config.sources import MqttSourceConfig
from judder.edge.sources.base import BadSnapshotError, SourceError
from judder.edge.sources.factory import make_source
from judder.edge.sources.message import read_message
from judder.edge.sources.parts import Parts
from tests.mosquitto import wait_for

X, Y = np.random.default_rng(0).normal(0, 0.1, (2, 500)).round(3).tolist()


def read(tree, **keys):
    return read_message(json.dumps(tree).encode(), MqttSourceConfig(topic="radio", **keys))


@pytest.mark.parametrize(
    ("tree", "keys"),
    [
        (X, {"rate_hz": 800, "unit": "g"}),
        ({"odr": "800Hz", "data": {"x": X}}, {"channels": "data.x", "unit": "g"}),
        ({"Fs": 800, "axes": [{"unit": "g", "values": X}]}, {"channels": "axes.0.values"}),
        ({"a.b": ",".join(map(str, X)), "dt": 1 / 800}, {"channels": "a.b", "unit": "g"}),
    ],
)
def test_the_samples_and_what_the_message_says_of_them(tree, keys):
    recording = read(tree, **keys)
    assert (recording.rate_hz, recording.scaled) == (800, True)
    np.testing.assert_allclose(recording.signal().samples, [X], atol=1e-6)


def test_one_number_is_carried_as_it_is():
    keys = {"channels": ["x", "temperature"], "unit": "mg", "rate_hz": 800}
    samples = read({"x": X, "temperature": 41.5}, **keys).signal().samples
    np.testing.assert_allclose(samples, [np.divide(X, 1000), [41.5] * 500], atol=1e-8)


def test_other_sensors_messages_are_not_ours():
    keys = {"channels": "x", "rate_hz": 800, "where": {"head.serial": 17}}
    assert read({"head": {"serial": 17}, "x": X}, **keys)
    assert read({"head": {"serial": 18}, "x": X}, **keys) is read({"x": X}, **keys) is None


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ({"x": X}, "no field 'y'"),
        ({"x": X, "y": Y[:-1]}, "differ in length"),
        ({"x": [], "y": []}, "no array of samples"),
        ({"x": X, "y": ["a", "b"]}, "'y' is no array of numbers"),
        ({"x": X, "y": Y}, "states no sample rate"),
    ],
)
def test_refusals_name_their_cause(tree, reason):
    with pytest.raises(JudderError, match=f"radio: .*{reason}"):
        read(tree, channels=["x", "y"])


def test_binary_samples_are_interleaved_and_whole():
    config = MqttSourceConfig(topic="radio", sample=">f4", channels=["x", "y"], rate_hz=800)
    payload = np.c_[X, Y].astype(">f4").tobytes()
    np.testing.assert_allclose(read_message(payload, config).signal().samples, [X, Y], atol=1e-6)
    with pytest.raises(JudderError, match="no whole number of samples"):
        read_message(payload[:-4], config)


def joined(*topics, max_bytes=100):
    parts = Parts(max_bytes)
    wholes = [parts.join(Received(t, t[-1].encode(), False, 1, 1, False)) for t in topics]
    return [whole.decode() for whole in wholes if whole]


def test_parts_are_joined_within_one_measurement_and_one_limit():
    assert joined("a/2", "a/1", "a/1", "a/0", "a/1", "a/0", "a/0") == ["210", "10"]
    assert joined("a/0", "b/0") == ["0", "0"]
    assert joined("a/3", "a/2", "b/1", "b/0") == ["10"]
    assert joined("a/3", "a/2", "a/1", "a/0", max_bytes=1) == ["32"]
    with pytest.raises(JudderError, match="lacks 2 of its parts"):
        joined("a/4", "a/1", "a/0")
    with pytest.raises(JudderError, match="part's number"):
        joined("a/done")


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["x", "0", "fs"]), inner),
)


@given(ANY_JSON, st.sampled_from([(), ("x",), ("x.0", "0")]))
def test_any_message_is_read_or_refused(tree, channels):
    try:
        assert read(tree, channels=channels, rate_hz=800).signal().samples.size
    except JudderError as error:
        assert str(error).startswith("radio: ")


@pytest.fixture(params=["5", "3.1.1"])
def source(broker, request):
    endpoint = Endpoint(MqttConfig(host="127.0.0.1", port=broker.port, protocol=request.param))
    config = MqttSourceConfig(topic="radio", rate_hz=800, max_mb=0.1)
    broker.subscribe("none").publish("radio", X, retain=True)
    source = make_source(config, broker=endpoint)
    source.open()
    np.testing.assert_allclose(wait_for(source.read).samples, [X], atol=1e-6)
    yield source
    source.close()


def test_a_retained_message_is_taken_once(source, broker):
    source.open()
    sender = broker.subscribe("none")
    assert source.read() is source.read() is None
    sender.publish("radio", Y)
    np.testing.assert_allclose(wait_for(source.read).samples, [Y], atol=1e-6)


def test_so_is_each_of_several_whose_acknowledgements_were_lost(source, broker):
    sender, sent = broker.subscribe("none"), [[*Y, n] for n in range(70)]
    for samples in sent:
        sender.publish("radio", samples)
        wait_for(source.read)
    for samples in (*sent[-20:], X[::-1]):
        source._messages.append(Received("radio", json.dumps(samples).encode(), False, 0, 0, True))
    assert [source.read() is not None for _ in range(21)] == [False] * 20 + [True]


def test_a_huge_message_is_refused_without_being_held(source, broker):
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-t", "radio"]
    run([*publish, "-s"], input=b"7" * 20_000_000, check=True)
    run([*publish, "-m", json.dumps(Y)], check=True)
    tracemalloc.start()
    try:
        with pytest.raises(BadSnapshotError, match=r"over 0\.1 MB"):
            wait_for(source.read)
        assert tracemalloc.get_traced_memory()[1] < 3e6
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(wait_for(source.read).samples, [Y], atol=1e-6)


def test_a_broker_that_goes_is_a_failure_that_can_mend(source, broker):
    broker.stop()
    with pytest.raises(SourceError, match="has gone"):
        wait_for(source.read)

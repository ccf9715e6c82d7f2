"""Whether the broker will take all that the daemon sends, found out without raising an alarm."""

from dataclasses import replace

from judder.core.errors import JudderError
from judder.edge.broker.access import refused_topics
from judder.edge.broker.endpoint import Endpoint, trial_client_id
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import HangUpError, LinkError
from judder.edge.config.site import SiteConfig
from judder.edge.messages import (
    AlarmMessage,
    Message,
    NoticeMessage,
    OpenAlarmMessage,
    ReplyMessage,
    StateMessage,
    StatusMessage,
    TelemetryMessage,
    now_ms,
)
from judder.edge.outputs.mqtt.packets import packet_for

ALARM_BYTES = 2000  # an event with long evidence and a note


def try_broker(endpoint: Endpoint, config: SiteConfig, daemon_runs: bool) -> str:
    """With a will like the daemon's, which is dropped unsent, and a notice of an alarm's size."""
    will = StatusMessage(ts=now_ms(), site=config.site, status="lost", version="")
    notice = NoticeMessage(ts=now_ms(), site=config.site, text="`judder check` tries the broker")
    packet = packet_for(notice, config.prefix)
    # Access rules may go by the daemon's id, which is free while it does not run.
    client_id = (not daemon_runs and endpoint.config.client_id) or trial_client_id()
    refusals: list[str] = []
    connection = connect(endpoint, client_id, packet_for(will, config.prefix))
    try:
        connection.on_refusal = refusals.append
        connection.publish(replace(packet, payload=packet.payload.ljust(ALARM_BYTES)))
        while not connection.idle:
            connection.exchange(0.2)
    except HangUpError:
        raise JudderError(
            f"the broker at {endpoint} hangs up on {packet.topic}, of {ALARM_BYTES} bytes as an "
            "alarm may be; check its size limit and its access rules"
        ) from None
    finally:
        connection.close()
    if refusals or not connection.max_qos:
        raise JudderError(refusals[0] if refusals else connection.shortcoming)
    warnings = [connection.shortcoming]
    try:
        refused = list(refused_topics(endpoint, client_id, _topics(config)))
    except LinkError:
        if connection.v5:
            raise
        refused = []
        warnings.append(
            f"the broker at {endpoint} speaks only MQTT 3.1.1, which cannot say that a topic is "
            f"denied; make sure that its access rules allow {config.prefix}/{config.site}/#"
        )
    if refused:
        (topic, reason), more = refused[0], len(refused) - 1
        raise JudderError(
            f"the broker refuses {topic}{f' and {more} more' if more else ''} ({reason}); in its "
            f"access rules, let judder write to {config.prefix}/{config.site}/#"
        )
    found = f"broker {endpoint}: MQTT {connection.version}"
    return "\nwarning: ".join([found, *filter(None, warnings)])


def _topics(config: SiteConfig) -> list[str]:
    """The alarms' come first."""

    def topic(kind: type[Message], **fields: object) -> str:
        return f"{config.prefix}/{config.site}/{kind.TOPIC.format_map(fields)}"

    kinds: list[type[Message]] = [AlarmMessage, StateMessage, OpenAlarmMessage]
    kinds += [ReplyMessage] if config.mqtt and config.mqtt.commands else []
    points = [(name, point) for name, one in config.machines.items() for point in one.points]
    return [
        *(topic(kind, machine=name, rank=2) for kind in kinds for name in config.machines),
        topic(StatusMessage),
        *(topic(TelemetryMessage, machine=name, point=point) for name, point in points),
    ]

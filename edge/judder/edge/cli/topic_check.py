"""`judder check` on the topics that give a machine its speed, load, state or temperature."""

import time

from judder.core.errors import JudderError
from judder.edge.broker.endpoint import Endpoint, trial_client_id
from judder.edge.broker.negotiation import connect
from judder.edge.cli.source_check import Report
from judder.edge.config.site import SiteConfig, controller_topics
from judder.edge.sources.controller import read_value


def check_topics(config: SiteConfig, seconds: float, report: Report) -> None:
    """Raises JudderError if the broker cannot be reached."""
    topics = {
        f"machines.{name}.{key}": topic
        for name, machine in config.machines.items()
        for key, topic in controller_topics(machine).items()
    }
    if not (config.mqtt and topics):
        return
    wanted, heard = {topic.topic for topic in topics.values()}, dict[str, bytes]()
    connection = connect(Endpoint(config.mqtt), trial_client_id())
    try:
        connection.on_message = lambda message: heard.update({message.topic: message.payload})
        connection.on_refusal = report.problems.append
        connection.subscribe(wanted)
        deadline_s = time.monotonic() + seconds
        while wanted - heard.keys() and time.monotonic() < deadline_s:
            connection.exchange(0.2)
    finally:
        connection.close()
    for key, topic in topics.items():
        if not (payload := heard.get(topic.topic)):
            report.remarks.append(
                f"warning: {key}: nothing came on {topic.topic} in {seconds:g} s; check its name "
                "and the broker's access rules, and have it retained"
            )
            continue
        try:
            report.remarks.append(f"{key}: {read_value(topic, payload):g}")
        except JudderError as error:
            report.problems.append(f"{key}: {error}")

"""Alarm events as OPC UA events, live and as history."""

from datetime import UTC, datetime

from asyncua import Server, ua
from asyncua.common.event_objects import BaseEvent
from asyncua.common.events import Event
from asyncua.server.history import HistoryDict

from judder.edge.messages import AlarmMessage, now_ms
from judder.edge.outputs.servers.opcua_nodes import Nodes
from judder.edge.outputs.wording import headline, urgency
from judder.edge.store.outbox import Outbox

MAX_HISTORY = 1000  # events in one answer; a continuation point leads to the rest
_SEVERITIES = {"watch": 300, "plan": 600, "urgent": 900}  # of OPC UA's 1 to 1000
_AT_REST = 100
_FIELDS = {
    **dict.fromkeys(
        ("alarm_id", "event", "kind", "priority", "diagnosis", "component", "point", "action"),
        ua.VariantType.String,
    ),
    "seq": ua.VariantType.Int64,
    **dict.fromkeys(("active", "acknowledged"), ua.VariantType.Boolean),
}
_UNSET = datetime(1601, 1, 2, tzinfo=UTC)  # OPC UA's time begins the day before, which means "none"


class Events(HistoryDict):  # type: ignore[misc]
    """The Server object emits them all. The outbox is their history, so a restart loses none."""

    def __init__(self, server: Server, nodes: Nodes, outbox: Outbox) -> None:
        super().__init__()
        self._server, self._nodes, self._outbox = server, nodes, outbox
        self._type = nodes.id("/AlarmEventType")

    async def install(self) -> None:
        server, namespace = self._server, self._type.NamespaceIndex
        name = ua.QualifiedName("AlarmEventType", namespace)
        kind = await server.nodes.base_event_type.add_object_type(self._type, name)
        for field, form in _FIELDS.items():
            await kind.add_property(
                self._nodes.id(f"/AlarmEventType:{field}"),
                ua.QualifiedName(field, namespace),
                ua.get_default_value(form),
                form,
            )
        await server.nodes.server.add_reference(self._type, ua.ObjectIds.GeneratesEvent)
        await server.nodes.server.set_event_notifier(
            [ua.EventNotifier.SubscribeToEvents, ua.EventNotifier.HistoryRead]
        )
        server.iserver.history_manager.set_storage(self)

    async def emit(self, message: AlarmMessage) -> None:
        await self._server.iserver.subscription_service.trigger_event(self._event(message))

    async def read_event_history(
        self,
        source_id: ua.NodeId,
        start: datetime | None,
        end: datetime | None,
        nb_values: int,
        evfilter: ua.EventFilter,
    ) -> tuple[list[Event], datetime | None]:
        """With no start, or one after the end, the newest come first."""
        if source_id != self._server.nodes.server.nodeid:
            return [], None
        from_ms, to_ms = _ms(start), _ms(end)
        if from_ms is None:
            from_ms, to_ms = to_ms or now_ms(), 0
        to_ms = 2**62 if to_ms is None else to_ms
        limit = min(nb_values or MAX_HISTORY, MAX_HISTORY)
        found = [message for _, message in self._outbox.between(from_ms, to_ms, limit + 1)]
        found.sort(key=lambda message: message.ts, reverse=to_ms < from_ms)
        more = len(found) > limit and not nb_values and found[limit].ts != found[0].ts
        return list(map(self._event, found[:limit])), _time(found[limit].ts) if more else None

    def _event(self, message: AlarmMessage) -> Event:
        alerting = message.active and message.calls_for_attention
        event = BaseEvent(
            self._nodes.id(message.machine),
            f"{headline(message)}. {message.note or message.evidence}",
            _SEVERITIES[urgency(message)] if alerting else _AT_REST,
        )
        event.emitting_node = self._server.nodes.server.nodeid
        event.EventId, event.EventType = message.id.encode(), self._type
        event.SourceName = message.machine
        event.Time = event.ReceiveTime = _time(message.ts)
        values = message.model_dump(mode="json")
        for field, form in _FIELDS.items():
            event.add_property(field, values[field], form)
        return event


def _ms(time: datetime | None) -> int | None:
    return round(time.timestamp() * 1000) if time and time > _UNSET else None


def _time(ts: int) -> datetime:
    return datetime.fromtimestamp(ts / 1000, UTC)

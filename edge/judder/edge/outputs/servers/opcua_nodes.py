"""The OPC UA address space: a site, its machines and their points, each with its variables."""

from collections.abc import Mapping
from datetime import UTC, datetime

from asyncua import Node, Server, ua

from judder.edge.outputs.servers import tags
from judder.edge.outputs.servers.tags import Value
from judder.edge.outputs.servers.view import View
from judder.edge.outputs.wording import headline

_Types = ua.VariantType
_FLAGS = ("watched", "acknowledged", "shelved", "provisional", "running")
_UNITS = {
    "r/min": ("M46", "revolution per minute"),
    "%": ("P1", "percent"),
    "h": ("HUR", "hour"),
    "mm/s": ("C16", "millimetre per second"),
    "g": ("K40", "standard acceleration of free fall"),
    "°C": ("CEL", "degree Celsius"),
    "dB/d": ("", "decibel per day"),
}
"""Their codes in UNECE Recommendation 20, which has none for the last."""
_UNECE = "http://www.opcfoundation.org/UA/units/un/cefact"
_Shown = tuple[Value | list[str], str]
"""With its status code."""


class Nodes:
    """A node's id is its path, as `pump/de:vel_rms_mm_s`, so nothing moves it."""

    def __init__(self, server: Server, namespace: int, view: View) -> None:
        self._server, self._namespace, self._view = server, namespace, view
        self._types: dict[str, dict[str, ua.VariantType]] = {}  # of each object's variables
        self._shown: dict[str, _Shown] = {}
        self._sources: dict[str, object] = {}  # what each object was last worked out from

    def id(self, path: str) -> ua.NodeId:
        return ua.NodeId(path, self._namespace)

    async def add_missing(self) -> None:
        """What has left the config stays until a restart, and reads as unavailable."""
        config = self._view.config
        if "/" not in self._types:
            await self._add(self._server.nodes.objects, "/", config.site, ("heartbeat", "running"))
        for name, machine in config.machines.items():
            if name not in self._types:
                site, words = self._node("/"), (*tags.MACHINE_WORDS, "alarms")
                await self._add(site, name, name, tags.MACHINE_CODES, tags.MACHINE_MEASURES, words)
            for point in machine.points:
                if (path := f"{name}/{point}") not in self._types:
                    await self._add(
                        self._node(name), path, point, tags.POINT_CODES, tags.POINT_MEASURES
                    )

    async def refresh(self) -> None:
        view = self._view
        for path in self._types:
            name, _, point = path.partition("/")
            if path == "/":
                await self._write(
                    path, {"heartbeat": view.ticks() % 2**31, "running": view.running}
                )
            elif point:
                if self._changed(path, frame := view.frame(name, point)):
                    values = tags.point_values(view, name, point)
                    await self._write(path, values, frame.ts if frame else None)
            elif self._changed(path, machine := view.machine(name)):
                alarms = {"alarms": [headline(alarm) for alarm in machine.alarms]}
                await self._write(path, {**tags.machine_values(view, name), **alarms})

    def _changed(self, path: str, source: object) -> bool:
        before, self._sources[path] = self._sources.get(path, self), source
        return source is not before and source != before

    async def _write(
        self, path: str, values: Mapping[str, Value | list[str]], ts: int | None = None
    ) -> None:
        now = datetime.now(UTC)
        measured = now if ts is None else datetime.fromtimestamp(ts / 1000, UTC)
        for name, kind in self._types[path].items():
            shown = (value := values[name]), _status(name, values)
            if self._shown.get(variable := _variable(path, name)) != shown:
                self._shown[variable] = shown
                data = ua.DataValue(
                    ua.Variant() if value is None else ua.Variant(value, kind),
                    ua.StatusCode(getattr(ua.StatusCodes, shown[1])),
                    SourceTimestamp=measured,
                    ServerTimestamp=now,
                )
                await self._server.write_attribute_value(self.id(variable), data)

    def _node(self, path: str) -> Node:
        return self._server.get_node(self.id(path))

    async def _add(
        self,
        parent: Node,
        path: str,
        name: str,
        codes: tuple[str, ...],
        measures: Mapping[str, str] | None = None,
        words: tuple[str, ...] = (),
    ) -> None:
        node = await parent.add_object(self.id(path), ua.QualifiedName(name, self._namespace))
        types = {code: _Types.Boolean if code in _FLAGS else _Types.Int32 for code in codes}
        types |= dict.fromkeys(measures or (), _Types.Double) | dict.fromkeys(words, _Types.String)
        for field, kind in types.items():
            unit = (measures or {}).get(field, "")
            await self._add_variable(node, _variable(path, field), field, kind, unit)
        self._types[path] = types

    async def _add_variable(
        self, parent: Node, path: str, name: str, kind: ua.VariantType, unit: str
    ) -> None:
        item = ua.AddNodesItem(
            ParentNodeId=parent.nodeid,
            ReferenceTypeId=ua.NodeId(ua.ObjectIds.HasComponent),
            RequestedNewNodeId=self.id(path),
            BrowseName=ua.QualifiedName(name, self._namespace),
            NodeClass=ua.NodeClass.Variable,
            NodeAttributes=ua.VariableAttributes(
                DisplayName=ua.LocalizedText(name),
                DataType=ua.NodeId(kind.value),
                ValueRank=ua.ValueRank.OneDimension if name == "alarms" else ua.ValueRank.Scalar,
                AccessLevel=ua.AccessLevel.CurrentRead.mask,
                UserAccessLevel=ua.AccessLevel.CurrentRead.mask,
            ),
            TypeDefinition=ua.NodeId(
                ua.ObjectIds.AnalogUnitType if unit else ua.ObjectIds.BaseDataVariableType
            ),
        )
        [added] = await self._server.iserver.isession.add_nodes([item])
        added.StatusCode.check()
        if unit:
            code, words = _UNITS[unit]
            unit_id = int.from_bytes(code.encode()) or -1
            about = ua.EUInformation(
                _UNECE, unit_id, ua.LocalizedText(unit), ua.LocalizedText(words)
            )
            await self._node(path).add_property(
                self.id(f"{path}:unit"),
                ua.QualifiedName("EngineeringUnits", 0),
                about,
                datatype=ua.NodeId(ua.ObjectIds.EUInformation),
            )


def _variable(path: str, name: str) -> str:
    return f"{path}:{name}"


def _status(name: str, values: Mapping[str, Value | list[str]]) -> str:
    """`condition` itself is always good: it says `unavailable` when that is so."""
    if values[name] is None:
        return "BadNoData" if values["watched"] else "BadSensorFailure"
    if name.startswith("priority") and values["condition"] == "unavailable":
        return "UncertainLastUsableValue"  # `none` must not pass for "all is well"
    return "Good"

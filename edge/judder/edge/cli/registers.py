"""`judder registers`."""

import csv
import sys

from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, open_site


def registers(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """List the site's Modbus registers as CSV, for a PLC's or a SCADA's tag table."""
    from judder.edge.outputs.servers.registers import MACHINES, POINTS, SITE, assign
    from judder.edge.outputs.servers.tags import MACHINE_MEASURES, POINT_MEASURES

    with open_site(config) as (site, store):
        addresses = assign(store, site)
    blocks = [(SITE, SITE.start, "", "")]
    for name, machine in site.machines.items():
        for point in ("", *machine.points):
            blocks.append((POINTS if point else MACHINES, addresses[name, point], name, point))
    units = MACHINE_MEASURES | POINT_MEASURES
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(("address", "machine", "point", "field", "type", "unit"))
    for area, start, *owner in blocks:
        for offset, field, kind in area.offsets():
            table.writerow((start + offset, *owner, field, kind, units.get(field, "")))

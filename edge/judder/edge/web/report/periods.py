"""The printable reports of a site and of a machine, over a period."""

from judder.edge.config.site import SiteConfig
from judder.edge.store import Store
from judder.edge.web.report.html import report_templates
from judder.edge.web.views.machine import read_machine, taught
from judder.edge.web.views.period import Period, alarms_in, courses
from judder.edge.web.views.point import Point
from judder.edge.web.views.site import read_site

_LEVELS_REPORTED = ("vel_rms_mm_s", "acc_rms_g")


def site_report(store: Store, config: SiteConfig, period: Period) -> str:
    view = read_site(store, config.machines)
    lessons = [
        (machine.state.machine, lesson)
        for machine in view.machines
        for lesson in taught(store, machine)
        if period.from_ms <= lesson.ts <= period.to_ms and lesson.standing != "undone"
    ]
    return report_templates().render(
        "site_report.html",
        view=view,
        period=period,
        alarms=alarms_in(store, period),
        courses=courses(store, period, config.machines),
        lessons=sorted(lessons, key=lambda pair: pair[1].ts),
    )


def machine_report(store: Store, config: SiteConfig, name: str, period: Period) -> str:
    machine, plots = config.machines[name], {}
    for point_name in machine.points:
        point, span = Point(store, name, machine, point_name), (period.from_ms, period.to_ms)
        trends = [p for p in point.trends(*span) if p.y_unit == "dB" or p.key in _LEVELS_REPORTED]
        plots[point_name] = trends, point.first_and_last(*span)
    return report_templates().render(
        "machine_report.html",
        site=config.site,
        view=read_machine(store, name, machine),
        period=period,
        alarms=alarms_in(store, period, name),
        plots=plots,
    )

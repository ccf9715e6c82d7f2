"""`judder check`: tries everything that a config names, and leaves its state folder alone."""

import os
import shutil
import threading
from functools import partial

from judder.core.errors import JudderError
from judder.edge.analysis.baseline.archive import unpack
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.cli.source_check import Report, check_sources
from judder.edge.cli.topic_check import check_topics
from judder.edge.config.site import SiteConfig
from judder.edge.daemon.intake import Intake
from judder.edge.daemon.loading import load_models
from judder.edge.outputs.destinations import destinations
from judder.edge.store import Store
from judder.edge.store.folder import daemon_running
from judder.edge.store.machines import unconfigured
from judder.edge.teaching.examples import stated_scales
from judder.edge.teaching.support import read_support


def check_site(config: SiteConfig, seconds: float) -> Report:
    """Raises JudderError for what `run` would refuse; reports what it would wait for."""
    report = Report()
    outputs = destinations(config)
    if config.page:
        config.page.read_token()
    wake = threading.Event()
    intakes = [Intake(name, config, wake) for name in config.used_sources]
    _check_model(config, report)
    _check_state(config, report)
    if not seconds:
        return report
    if daemon_running(config.state_dir):
        report.remarks.append("judder is running and holds the sensors; see `judder status`")
        intakes = [intake for intake in intakes if intake.snapshots or not intake.live]
    check_sources(config, intakes, seconds, wake, report)
    checks = [partial(output.check, config) for output in outputs]
    if config.page:
        checks.append(partial(config.page.check, "page"))
    for check in checks:
        try:
            report.remarks.append(check(daemon_running(config.state_dir)))
        except JudderError as error:
            report.problems.append(str(error))
    try:
        check_topics(config, seconds, report)
    except JudderError as error:
        report.problems.append(str(error))
    report.problems = list(dict.fromkeys(report.problems))  # as of a broker that is away
    return report


def _check_state(config: SiteConfig, report: Report) -> None:
    nearest = next(p for p in (config.state_dir, *config.state_dir.parents) if p.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        report.problems.append(
            f"state_dir: cannot write in {nearest}; run as its owner, or move it"
        )
        return
    if (free_mb := shutil.disk_usage(nearest).free / 1e6) < config.storage.min_free_mb:
        report.remarks.append(f"warning: only {free_mb:.0f} MB are free in {nearest}; make room")
    with Store(config.state_dir, config.site, read_only=True) as store:
        store.db.verify()
        store.alarms.open()  # read, so that any damage shows
        store.states.read(config.machines)
        for name in config.machines:
            try:
                if packed := store.baselines.load(name, store.lessons.generation(name)):
                    unpack(packed)
            except JudderError as error:
                report.problems.append(f"machines.{name}: {error}")
        warnings = [*unconfigured(store, config.machines), *sorted(store.db.damage)]
    report.remarks += [f"warning: {text}" for text in warnings]


def _check_model(config: SiteConfig, report: Report) -> None:
    models = load_models(config)
    for name, machine in config.machines.items():
        try:
            Pipeline(machine, models[name]).teach(support := read_support(machine))
        except JudderError as error:
            raise JudderError(f"machines.{name}: {error}") from error
        scales = stated_scales(machine, config.sources)
        if any(scales.get(p, 1) != 1 for one in support if not one.scaled for p in one.signals):
            report.remarks.append(
                f"warning: machines.{name}.support: a file states no unit, and is compared as if "
                "in g; give its `unit`"
            )
    digests = {config.model_of(name) or "built in": model.digest for name, model in models.items()}
    report.remarks += [f"model {path}: {digest}" for path, digest in digests.items()]

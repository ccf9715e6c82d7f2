"""One machine: its train, its alarms, and what it has been taught."""

from pydantic import BaseModel

from judder.core.machine.faults import DIAGNOSES, HEALTHY, UNKNOWN
from judder.core.machine.train import Shaft, Train
from judder.edge.analysis.readings import Condition, OpState
from judder.edge.config.machine import MachineConfig
from judder.edge.messages import NoticeMessage
from judder.edge.store import Store
from judder.edge.store.lessons import Lesson
from judder.edge.web.views.site import Machine, read_machines
from judder.edge.web.views.work import Job, Standing, most_urgent_first
from judder.edge.web.words import spoken

_NOTICES, _PAST_ALARMS = 20, 12


class Component(BaseModel):
    name: str
    """As alarms name it."""
    description: str
    standing: Standing
    alarm_id: str = ""
    diagnosis: str = ""


class TrainShaft(BaseModel):
    name: str
    """Empty for a machine that is not described, whose components are its points."""
    drive: str
    rpm: float
    """0 where it is not known."""
    points: list[str]
    components: list[Component]


class ShownLesson(BaseModel):
    lesson_id: int
    ts: int
    text: str
    standing: str
    """`waiting`, `active`, `replaced`, `undone` or `retired`."""
    note: str
    alarm_id: str
    undoable: bool


class MachineDetail(BaseModel):
    machine: Machine
    train: list[TrainShaft]
    work: list[Job]
    past: list[Job]
    """The latest alarms that need nobody any more."""
    taught: list[ShownLesson]
    notices: list[NoticeMessage]


def read_machine(store: Store, name: str, config: MachineConfig) -> MachineDetail:
    [machine] = read_machines(store, [name])
    work = most_urgent_first(
        Job.of_record(store.site, record) for record in store.alarms.needing_attention(name)
    )
    over = [r for r in store.alarms.recent(name) if not r.active and r.acknowledged]
    train = config.train()
    faults = [job for job in work if job.is_open_fault]
    return MachineDetail(
        machine=machine,
        train=[
            _shaft(train, shaft, list(config.points), machine, faults) for shaft in train.shafts
        ],
        work=work,
        past=[Job.of_record(store.site, record) for record in over[:_PAST_ALARMS]],
        taught=taught(store, machine),
        notices=store.notices.recent(name, _NOTICES),
    )


def labels(store: Store, machine: str) -> list[str]:
    """To choose from, so that one fault does not get two spellings."""
    own = [one.label for one in store.lessons.of(machine) if one.state != "undone"]
    return [label for label in dict.fromkeys([*own, *DIAGNOSES]) if label not in ("", UNKNOWN)]


def taught(store: Store, machine: Machine) -> list[ShownLesson]:
    """Newest first."""
    name = machine.state.machine
    generation = store.lessons.generation(name)
    return [
        ShownLesson(
            lesson_id=lesson.id,
            ts=lesson.ts,
            text=_lesson_words(lesson, machine),
            standing=lesson.standing(generation),
            note=lesson.note,
            alarm_id=lesson.alarm_id,
            undoable=lesson.undoable,
        )
        for lesson in reversed(store.lessons.of(name))
    ]


def _lesson_words(lesson: Lesson, machine: Machine) -> str:
    label = spoken(lesson.label)
    if lesson.origin == "capture" and lesson.state == "waiting":
        return f"To record {lesson.seconds:g} s as {label}: {_waiting_for(machine)}"
    return {
        "capture": f"Recorded {lesson.seconds:g} s as {label}",
        "alarm": "An alarm was false" if lesson.label == HEALTHY else f"An alarm was {label}",
        "support": f"Recordings of {label}, from the config",
        "relearn": "Relearned what healthy sounds like",
        "confirm": "Healthy at a new speed or load",
    }[lesson.origin]


def _waiting_for(machine: Machine) -> str:
    if not machine.watched:
        return "it waits for judder to run"
    if not machine.seen:
        return "it waits for the sensor to be mended"
    return {
        OpState.STOPPED: "it waits for the machine to start",
        OpState.TRANSIENT: "it waits for steady running",
    }.get(machine.state.op_state, "it is recording now")


def _shaft(
    train: Train, shaft: Shaft, points: list[str], machine: Machine, faults: list[Job]
) -> TrainShaft:
    on_it = [point for point in points if train.mount(point).shaft == shaft.name]
    parts = {shaft.name: _shaft_words(shaft)} if train.described else dict.fromkeys(on_it, "")
    for component, carrier, bearing in train.bearings():
        if carrier is shaft:
            parts[component] = f"bearing {bearing.designation or ''}".strip()
    for job in faults:  # such as a change that nothing points to a part for
        if job.component not in parts and job.component.rpartition("/")[2] == job.point in on_it:
            parts[job.component] = ""
    return TrainShaft(
        name=shaft.name,
        drive=_drive_words(shaft),
        rpm=machine.state.rpm * shaft.order if machine.seen else 0,
        points=on_it,
        components=[_component(*part, machine, faults) for part in parts.items()],
    )


def _component(name: str, description: str, machine: Machine, faults: list[Job]) -> Component:
    for job in faults:
        if job.component == name:
            told = job.model_dump(include={"standing", "alarm_id", "diagnosis"})
            return Component(name=name, description=description, **told)
    return Component(name=name, description=description, standing=_of_the_rest(machine, faults))


def _of_the_rest(machine: Machine, faults: list[Job]) -> Standing:
    """A part with no alarm is healthy only while it is judged, and no change is unexplained."""
    state, judged = machine.state, machine.state.op_state == OpState.STEADY
    if not state.alarm_id:
        return machine.standing
    if any(job.diagnosis == UNKNOWN for job in faults):
        return Standing.IN_DOUBT
    condition = Condition.HEALTHY if state.learned_pct >= 100 else Condition.LEARNING
    rest = {"alarm_id": "", "condition": condition if judged else Condition.UNAVAILABLE}
    return machine.model_copy(update={"state": state.model_copy(update=rest)}).standing


def _shaft_words(shaft: Shaft) -> str:
    vanes = "blades" if shaft.kind == "fan" else "vanes"
    facts = [f"{n} {noun}" for n, noun in ((shaft.poles, "poles"), (shaft.vanes, vanes)) if n]
    return ", ".join(["rotor" if shaft.kind else "shaft", *facts])


def _drive_words(shaft: Shaft) -> str:
    if shaft.teeth:
        return "gears {}:{} from {}".format(*shaft.teeth, shaft.driven_by)
    how = {"coupling": "coupled to", "belt": "belt from"}.get(shaft.drive or "", "driven by")
    return f"{how} {shaft.driven_by}" if shaft.driven_by else ""

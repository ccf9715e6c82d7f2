"""What the built-in model adds to the physics: it finds defects earlier, and skidding balls.

It never takes a finding away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.features.cursor import Family
from judder.core.features.evidence import evidence
from judder.core.machine.train import ROLLER_SLIP
from judder.core.model.namer import Namer
from judder.core.model.prototypes import Neighbour, matched
from judder.edge.analysis.diagnosis.naming.impacts import Cursors, Impact
from judder.edge.analysis.diagnosis.naming.scene import Scene

_WIDEST_BIN_HZ = 1.12  # the model was trained on no record under 0.9 s
_LIKELIER = 0.5
_MOST_TIMES = 3
_LEAST_GROWTH_DB, _BEYOND_NOISE_DB = 1.0, 4.0


@dataclass(frozen=True)
class Guess:
    impact: Impact
    chance: float
    """That this element is damaged."""
    neighbours: tuple[Neighbour, ...]
    cage: Family
    """Of the same bearing."""


def guesses(scene: Scene, namer: Namer, raw: Cursors, cursors: Cursors) -> Iterator[Guess]:
    """For each point, the likeliest element of each bearing near it whose geometry is known."""
    labels = namer.prototypes.labels
    for heard, cursor in cursors.items():
        if heard.contrast.now.resolution * cursor.shaft_hz > _WIDEST_BIN_HZ:
            continue
        for bearing in scene.train.elements(heard.point):
            if not scene.train.is_nearest(heard.point, bearing[0].shaft):
                continue
            turn = scene.train.shaft(bearing[0].shaft).order
            families, rows = evidence(heard.contrast, raw[heard], cursor, bearing, turn)
            embeddings = namer.embed(rows)
            chances = [
                row[labels.index(f.kind)]
                for row, f in zip(namer.chances(embeddings), bearing, strict=True)
            ]
            best = max(range(len(bearing)), key=chances.__getitem__)
            neighbours = tuple(namer.prototypes.neighbours(embeddings[best]))
            yield Guess(
                Impact(heard, families[best], bearing[best]),
                float(chances[best]),
                neighbours,
                families[-1],
            )


def sharpened(scene: Scene, defects: Sequence[Impact], guessed: Sequence[Guess]) -> list[Impact]:
    best = max((g for g in guessed if _is_sure(scene, g)), key=lambda g: g.chance, default=None)
    if best is None or best.impact.forcing is None:
        return list(defects)
    # A ball that skids shows more clearly at cage rate than at its own.
    ball = best.impact.forcing
    only_cage = (
        ball.kind == "ball"
        and best.chance >= scene.policy.sure_of_ball
        and all(d.of_cage and d.forcing and d.forcing.shaft == ball.shaft for d in defects)
    )
    if only_cage or not defects:
        return [best.impact]
    return [best.impact if _is_part_of(defect, best.impact) else defect for defect in defects]


def _is_part_of(searched: Impact, element: Impact) -> bool:
    """The search can land on a harmonic of a defect, or on a pattern among its rollers."""
    ratio = max(searched.hz, element.hz) / min(searched.hz, element.hz)
    whole = round(ratio) <= _MOST_TIMES and abs(ratio / round(ratio) - 1) < ROLLER_SLIP / 2
    return searched.forcing is None and whole


def _is_sure(scene: Scene, guess: Guess) -> bool:
    policy, impact, heard = scene.policy, guess.impact, guess.impact.heard
    ball = impact.forcing is not None and impact.forcing.kind == "ball"
    if heard.compared and not heard.risen:
        needed = policy.sure_unrisen
    elif ball:
        with_cage = (
            heard.in_state and guess.cage.growth_db >= policy.family_growth_db + policy.doubt_db
        )
        needed = policy.sure_with_cage if with_cage else policy.sure_of_ball
    else:
        needed = policy.sure if heard.in_state else policy.sure_alone
        if not heard.compared and impact.family.height_db >= policy.clear_family_db:
            needed = _LIKELIER  # the lines all but name themselves
    # A ball that skids may show no line at all, but its blows then lift the floor.
    rings = heard.changed and heard.contrast.floor_rise_db() >= policy.level_step_db
    least_db = -np.inf if ball and rings else _LEAST_GROWTH_DB if rings else _BEYOND_NOISE_DB
    growth_db = impact.family.growth_db - impact.unmasked_db
    grown = growth_db >= least_db or (ball and not heard.compared)
    sure = guess.chance >= needed and grown and matched(guess.neighbours) is not None
    if ball and rings:
        return sure and not _rings_elsewhere(scene, impact)
    return sure and not impact.may_have_slid(scene)


def _rings_elsewhere(scene: Scene, ball: Impact) -> bool:
    """All cages turn at much the same rate, so only its noise tells whose a skidding ball is."""
    assert ball.forcing
    ringing_db = {
        heard.point: heard.contrast.ringing_db for heard in scene.points if heard.in_state
    }
    return bool(ringing_db) and (
        scene.remoteness_db(ball.forcing.shaft, ringing_db) > scene.policy.level_step_db
    )

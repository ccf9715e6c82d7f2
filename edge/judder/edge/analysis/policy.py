"""Every threshold that a verdict turns on, with its reason. Evaluation can sweep any of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    # The gate.
    level_step_db: float = 3.0
    """A change of the typical sample. A skidding ball moves it by about 2 dB."""
    speed_step: float = 0.012
    """A change of speed between two frames: three cells of a tone print."""
    steepest_drive: float = 0.12
    """Within one frame. Process control moves a speed by less; starts and stops by more."""
    coasting_share: float = 0.5
    """A speed that falls so far without turning round is a stop. Few drives span more than 2:1."""
    climbing_db: float = 0.5
    """Over three frames, in one direction: the slowest run-ups still gain so much at their end."""
    stopped_g: float = 0.004
    """Until there is a baseline: a few times the noise of an industrial accelerometer."""
    inaudible_db: float = 15.0
    """Under the quietest baseline, where half speed is some 10 dB under full speed."""
    run_up_s: float = 60.0
    """A machine may be inaudible for so long after it is told to start."""

    # Operating states.
    same_speed: float = 0.025
    """Speeds this close share a baseline. An induction motor slips by about as much under load."""
    same_tones: float = 0.4
    """The correlation of tone prints that chance seldom gives."""
    surely_same_tones: float = 0.62
    """One that a new fault's comb does not give either."""

    # What is normal.
    sigmas: float = 5.0
    """The largest of 50 bands stays under 4 on a healthy machine."""
    least_rise_db: float = 4.0
    """Less is not worth a person's time, unless a defect line grows with it."""
    bound_db: float = 8.0
    """Nothing further above what was first heard ever becomes normal by itself. Warming up and
    changes of load stay under it, and a plain fault of 12 dB is clear of it."""
    other_state_db: float = 3.0
    """More, at another load, and for tones at another speed."""
    off_speed_db: float = 6.0
    """Within one state, a tone that moves by `speed_step` can move its band by so much."""
    slight_share: float = 0.08
    """A tone with less of the power than this may be a neighbour's, heard 12 dB down."""
    slight_velocity_share: float = 0.2
    """The same for velocity, of which a neighbour's unbalance can be a larger part."""
    slight_floor_share: float = 0.03
    """The same for noise in one band; but a floor that rises by `plain_db` always counts."""
    risen_sigmas: float = 4.0
    """A rise too small to report, but enough to bear out a defect line."""
    grown_sigmas: float = 3.0
    """Of a family of lines. Few, since it names nothing by itself."""

    # A sensor in doubt.
    fall_db: float = 7.0
    """Of the RMS, beyond what speed explains. Less may be a lighter load."""
    muffled_db: float = 10.0
    """Of the upper floor alone, as when a mount comes loose."""
    hall_g: float = 0.02
    """A daemon that starts beside a stopped machine may take so faint a hum for running."""

    # Learning.
    settle_s: float = 12.0
    """Of steady signal that agrees with itself, before a baseline is judged against."""
    settle_frames: int = 3
    """At least; enough to outvote a knock. For snapshots it is all that is needed."""

    # Names.
    clear_line_db: float = 12.0
    """Over the floor. Healthy bearings show envelope lines up to about here."""
    clear_growth_db: float = 8.0
    """A line that is clear and has grown by so much is a finding, whatever a network says."""
    clear_lead_db: float = 3.0
    """Over the bearing's other families, which a strong one lifts through shared harmonics."""
    line_growth_db: float = 2.0
    """The least that bears out a network's name, where the spectrum has risen too."""
    lone_growth_db: float = 6.0
    """The same where it has not, and for a shaft's lines."""
    least_mm_s: tuple[float, float, float] = (0.25, 1.4, 2.3)
    """For a shaft line to be named: if it alone has grown; if the whole spectrum has, which takes
    zone B of the smallest machines; and with nothing to compare, that of most machines."""

    # Priority.
    plain_db: float = 11.0
    """A rise that no load, neighbour or chance explains."""
    well_over_db: float = 9.0
    far_over_db: float = 14.0
    """Of the RMS. Bearings run to failure reach it in their last few per cent of life."""
    fast_db_per_day: float = 24.0
    """A fault that is well over its baseline is then far over it within a shift."""
    again_db: float = 6.0
    """An open alarm speaks again each time that its fault has doubled."""


POLICY = Policy()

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
    resonance_db: float = 14.0
    """More for tones, at a speed that a drive passes for the first time. With `bound_db`, it is the
    peak of a resonance with 4 % of damping."""
    slight_share: float = 0.12
    """A tone with less of the power than this may be a neighbour's: 12 dB down, at a light load."""
    slight_velocity_share: float = 0.5
    """The same for velocity, of which a neighbour's unbalance is a larger part at low speed. It
    lifts the RMS by under a quarter."""
    slight_floor_share: float = 0.06
    """The same for noise in one band."""
    slight_noise_share: float = 0.25
    """And if that rises by `plain_db`, of the power without tones: a neighbour's noise, beside a
    machine at low speed and load. It lifts the noise by 1 dB."""
    quiet_state_db: float = 5.0
    """Those shares are of the loudest state, as far as it is within this of the present one."""
    spikier: float = 0.12
    """A rise of the envelopes' spikiness. Healthy records at any speeds differ by under 0.08."""
    risen_sigmas: float = 4.0
    """A rise too small to report, but enough to bear out a defect line."""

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
    clear_family_db: float = 10.0
    """Over an envelope's floor, as the mean of four harmonics. Sound bearings reach about 9 dB."""
    lone_family_db: float = 6.0
    """The same in a machine that has otherwise barely changed. Noise stays under 4 dB."""
    clear_teeth_db: float = 6.0
    """The same for a tooth's comb, two thirds of whose twelve lines must reach it."""
    cage_db: float = 13.0
    """The same for a cage: a damaged ball also shows at its rate, and is far more common."""
    family_growth_db: float = 5.0
    """A family that is clear and has grown by so much is a finding, whatever a network says."""
    unmistakable_db: float = 18.0
    """A family that raises an alarm though nobody has seen it grow. A few sound machines in a
    hundred show fainter ones from their first day."""
    battered_kurtosis: float = 9.0
    """Three times that of noise, and more than grit gives. Blows that rule the signal so are
    unmistakable too, at any height."""
    doubt_db: float = 2.0
    """More of both for each reason to doubt it, such as no baseline or no geometry."""
    line_growth_db: float = 6.0
    """Of a line of the spectrum. Load and temperature move one by a few dB."""
    among_others_mm_s: float = 0.7
    """Such a line must reach this if the floor has risen too: any rebuild moves smaller ones."""
    alone_mm_s: float = 2.3
    """And this with no baseline of the state: zone B of most machines."""
    flow_noise_db: float = 6.0
    """The rise of a pump's floor over an octave. A change of flow moves it by less."""
    sure: float = 0.8
    """The chance that the built-in model must give a weak race. No name beats a wrong one."""
    sure_of_ball: float = 0.7
    """Sound bearings show a race's lines, but seldom a ball's."""
    sure_with_cage: float = 0.25
    """Of a ball whose cage's lines have clearly grown, so that only the element is in doubt."""
    sure_alone: float = 0.9
    """Of a race, with no baseline of the state."""
    sure_unrisen: float = 0.97
    """Of any element, where the spectrum has not risen at all."""

    # Priority.
    plain_db: float = 11.0
    """A rise that no load, neighbour or chance explains."""
    well_over_db: float = 9.0
    far_over_db: float = 14.0
    """Of the RMS. Bearings run to failure reach it in their last few per cent of life."""
    fast_db_per_day: float = 24.0
    """A fault that is well over its baseline is then far over it within a shift."""
    surge_db: float = 4.0
    """Within about an hour. It is fast growth too, and shows long before a trend can be fitted."""
    blind_surge_db: float = 7.0
    """Where records are too short to name a fault, a surge this far over the baseline is urgent if
    the whole floor has risen with it, as it does when a bearing breaks up."""
    again_db: float = 6.0
    """An open alarm speaks again each time that its fault has doubled."""


POLICY = Policy()

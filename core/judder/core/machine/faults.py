"""The one vocabulary of faults."""

HEALTHY = "healthy"
UNKNOWN = "unknown"
BEARING = "bearing"
"""A family of lines that is no multiple of any shaft, with the element unknown."""
OVERHEATING = "overheating"
"""A temperature over its limit: the one fault that vibration does not tell."""

DIAGNOSES = (
    *(HEALTHY, UNKNOWN),
    *("outer_race", "inner_race", "ball", "cage", "unbalance", "misalignment", "looseness"),
    *(BEARING, "gear_tooth", "gear_wear", "belt", "vane_pass", "cavitation", "electrical"),
    OVERHEATING,
)
"""By code. A released code keeps its number."""

ELEMENTS = ("outer_race", "inner_race", "ball", "cage")
"""Of a rolling bearing."""
ROTOR_FAULTS = ("unbalance", "misalignment", "looseness")
PARTS = {
    **dict.fromkeys((*ELEMENTS, BEARING), "bearing"),
    **dict.fromkeys(ROTOR_FAULTS, "rotor"),
    **dict.fromkeys(("gear_tooth", "gear_wear"), "gear"),
}
"""Faults of one part of one component are one fault, whose name may change as it develops."""

_INSPECT_BEARING = "Check the lubrication, and plan to replace the bearing"
REPLACE_BEARING = "Replace the bearing, and find out from the old one why it has failed"
ACTIONS = {
    UNKNOWN: "Look at the machine and at its spectra, and find out what has changed",
    "outer_race": f"{_INSPECT_BEARING}; look for a poor fit in the housing",
    "inner_race": f"{_INSPECT_BEARING}; look for a poor fit on the shaft",
    "ball": f"{_INSPECT_BEARING}; look for dirt in the grease",
    "cage": f"{_INSPECT_BEARING}; a cage can fail with little more warning",
    "unbalance": "Look for build-up, erosion or a lost part on the rotor; then balance it",
    "misalignment": "Check the coupling, soft foot and pipe strain; then align the shafts",
    "looseness": "Check the hold-down bolts, the base and the bearing fits",
    BEARING: _INSPECT_BEARING,
    "gear_tooth": "Inspect this gear for a cracked or broken tooth, and the oil for chips",
    "gear_wear": "Inspect the tooth flanks, the backlash and the oil",
    "belt": "Inspect the belts and pulleys, and check the tension",
    "vane_pass": "Check the operating point, and the vanes for damage or a blockage",
    "cavitation": "Check the suction: strainer, valve, level and temperature",
    "electrical": "Check the supply's balance, the connections and the air gap",
    OVERHEATING: "Check the lubrication (too little or too much), the cooling and the load",
}
"""What a fitter should do about each."""

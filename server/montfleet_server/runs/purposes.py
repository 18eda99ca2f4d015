from enum import StrEnum


class Purpose(StrEnum):
    """Why a job is run."""

    JUDGE = "judge"  # The submission's own question. The rest follow up on what it found on main.
    LOOK_BACK = "look-back"
    CONFIRM = "confirm"
    BISECT = "bisect"
    PINPOINT = "pinpoint"

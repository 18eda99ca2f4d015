"""The ways in which following a call can end early. Each message goes on from the instruction's name."""


class Stop(Exception):
    position: int | None = None  # The instruction to blame, if it is not the one that was running.


class Leak(Stop):
    """The time may depend on an operand."""


class Misconduct(Stop):
    """It does what its caller has not allowed."""


class CannotFollow(Stop):
    """Says nothing against the build."""

"""What a device says about itself."""

from enum import StrEnum

from pydantic import Field

from montfleet_core.model import Label, Model
from montfleet_core.targets import Target


class DeviceKind(StrEnum):
    """In the order in which an agent serves its devices: the quickest answer first."""

    HOST = "host"
    PHONE = "phone"
    BROWSER = "browser"
    RUNTIME = "runtime"
    EMULATOR = "emulator"


class Conditions(Model):
    """What a device's sensors read while it measured. Any of them may be missing."""

    governor: Label | None = None
    frequency_mhz: float | None = None
    temperature_c: float | None = None
    throttling: list[Label] = Field(default=[], max_length=16)
    battery_percent: float | None = None
    cycles_per_ns: float | None = None  # From a hardware counter. It turns any of these times into cycles.


class DeviceInfo(Model):
    name: Label
    kind: DeviceKind
    target: Target
    features: list[Label] = Field(max_length=64)
    toolchain: Label  # The family. Its version belongs to the environment.
    sandboxed: bool  # Whether both the build and the run are.
    is_optional: bool = False  # Whether it starts out so. A device that comes and goes must not hold up verdicts.
    environment: dict[Label, Label] = Field(max_length=32)  # What can move a time with no commit to blame.

    @property
    def is_timed(self) -> bool:
        return self.kind is not DeviceKind.EMULATOR

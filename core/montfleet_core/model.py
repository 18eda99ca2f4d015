"""The base of everything that is read from a file or crosses the wire."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints

MAX_TEXT_LENGTH = 16_000


class Model(BaseModel):
    # A validator is built at its first use, since a command uses few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _fold_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _fit_to_store(text: str) -> str:
    """Logs are a kernel's own words: they may be endless, or hold bytes that drive a terminal."""
    if len(text) <= MAX_TEXT_LENGTH and text.isprintable():
        return text
    kept = "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text[:MAX_TEXT_LENGTH])
    return kept if len(text) <= MAX_TEXT_LENGTH else kept[:-6] + "\n[cut]"


AnyCase = BeforeValidator(_fold_case)
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.+-]*$", max_length=64), AnyCase]
Label = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=255)]
Line = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=2000, strip_whitespace=True)]
Text = Annotated[str, AfterValidator(_fit_to_store)]

"""The one kind of error that users are meant to read."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_MESSAGE_LENGTH = 4_000
MAX_NAME_LENGTH = 80
MAX_FAULTS = 10
MAX_CHOICES = 100


class UserError(Exception):
    """Something that the user can put right. The message names the cause and stands alone."""

    def __init__(self, message: object, subject: str | None = None) -> None:
        super().__init__(shortened(str(message), MAX_MESSAGE_LENGTH))
        self.subject = subject  # Which of the user's inputs is at fault, so that a form can point to it.


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Gives a subject to errors that have none."""
    try:
        yield
    except UserError as error:
        error.subject = error.subject or subject
        raise


def shortened(text: str, length: int = MAX_NAME_LENGTH) -> str:
    """It loses its middle, since a message starts with the place and ends with the cause."""
    kept = (length - 3) // 2
    return text if len(text) <= length else f"{text[:kept]}...{text[-kept:]}"


def unknown_name(kind: str, name: str, known: Collection[str]) -> UserError:
    name, choices = shortened(name), [shortened(each) for each in sorted(known)[:MAX_CHOICES]]
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {_listed(choices, len(known), ', ') or 'none'}"
    return UserError(f"unknown {kind} {name!r}: {hint}", subject=kind)


def describe_invalid(error: "ValidationError") -> str:
    return describe_faults(error.errors(include_url=False, include_context=False, include_input=False))


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """The first few, each as `key: what is wrong`."""
    every = list(faults)
    return _listed([_describe_fault(fault) for fault in every[:MAX_FAULTS]], len(every), "; ")


def _describe_fault(fault: Mapping[str, Any]) -> str:
    plain = {"extra_forbidden": "unknown key", "missing": "this key is required"}
    key = ".".join(shortened(str(part)) for part in fault["loc"] if part != "[key]")
    return f"{key}: {shortened(plain.get(fault['type'], fault['msg'].removeprefix('Value error, ')), 700)}"


def _listed(shown: list[str], count: int, separator: str) -> str:
    return separator.join(shown if count == len(shown) else [*shown, f"and {count - len(shown):,} more"])

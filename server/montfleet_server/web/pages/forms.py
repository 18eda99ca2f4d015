"""What was typed into a form, and what is wrong with it, in plain words."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from pydantic import ValidationError

from montfleet_core.errors import MAX_FAULTS, UserError
from montfleet_server.errors import status_of

# Every text box but the token's. A page's address can fill them in, which is how they outlast signing in.
TEXT_BOXES = "ref", "base", "repo", "kernels", "fields", "devices", "reason"
WHOLE_FORM = ""
_BOX_OF_SUBJECT = {"kernel": "kernels", "field": "fields", "device": "devices"}
_PLAIN_WORDS = {
    "missing": "this must be filled in",
    "string_too_long": "this may have at most {max_length:,} characters",
    "too_long": "name at most {max_length}",
    "int_parsing": "this must be a whole number",
    "greater_than_equal": "this must be at least {ge:,}",
    "less_than_equal": "this may be at most {le:,}",
    "enum": "choose {expected}",
    "literal_error": "choose {expected}",
    "value_error": "{error}",
}


async def note_typed(request: Request) -> None:
    sent = request.query_params if request.method == "GET" else await request.form()
    request.state.typed = {name: text if isinstance(text := sent.get(name), str) else "" for name in TEXT_BOXES}


def refusal(error: UserError | ValidationError) -> tuple[HTTPStatus, dict[str, str]]:
    """Its status, and each problem by the name of its text box."""
    if isinstance(error, UserError):
        box = _box(error.subject)
        return status_of(error), {box: str(error).removeprefix(f"{box}: ")}
    problems = {_box(next(iter(fault["loc"]), None)): _in_plain_words(fault) for fault in error.errors()}
    return HTTPStatus.UNPROCESSABLE_ENTITY, problems


def describe_plainly(faults: Iterable[Mapping[str, Any]]) -> str:
    """For what is wrong with an address, where there is no box to stand beside."""
    described = (f"{str(each['loc'][0]).replace('_', ' ')}: {_in_plain_words(each)}" for each in faults)
    return "; ".join(list(described)[:MAX_FAULTS])


def _box(subject: object) -> str:
    name = _BOX_OF_SUBJECT.get(str(subject), str(subject))
    return name if name in TEXT_BOXES else WHOLE_FORM


def _in_plain_words(fault: Mapping[str, Any]) -> str:
    if fault["type"] != "string_pattern_mismatch":
        return _PLAIN_WORDS.get(fault["type"], "this cannot be read").format_map(fault.get("ctx", {}))
    if fault["input"].isprintable():
        return "a name starts with a letter or a digit, and has only those and _ . + -"
    return "this has a tab, a line break or another character that cannot be seen"

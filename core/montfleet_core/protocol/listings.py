"""A listing: a build's machine code, as people read it."""

import hashlib
from typing import Annotated, Self

from pydantic import StringConstraints

from montfleet_core.model import Model

MAX_LISTING_LENGTH = 256 * 2**10
_ROOM_FOR_DIGEST = 100


class Listing(Model):
    """Each symbol is a line `name:` and then its body. A blank line lies between symbols."""

    text: Annotated[str, StringConstraints(pattern=r"^[ -~\n]*$", max_length=MAX_LISTING_LENGTH)]

    @classmethod
    def cut_to_fit(cls, text: str) -> Self:
        """What is cut leaves its digest, so that a change there still shows."""
        if len(text) <= MAX_LISTING_LENGTH:
            return cls(text=text)
        kept = text[: MAX_LISTING_LENGTH - _ROOM_FOR_DIGEST].rpartition("\n")[0].rstrip()
        digest = hashlib.sha256(text[len(kept) :].encode()).hexdigest()[:16]
        return cls(text=f"{kept}\n\nthe rest:\n  .cut      digest {digest}. `montfleet diff` shows it all")

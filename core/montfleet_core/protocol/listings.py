"""A listing: a build's machine code, as people read it."""

from typing import Annotated

from pydantic import StringConstraints

from montfleet_core.model import Model

MAX_LISTING_LENGTH = 256 * 2**10


class Listing(Model):
    """Each symbol is a line `name:` and then its body. A blank line lies between symbols."""

    text: Annotated[str, StringConstraints(pattern=r"^[ -~\n]*$", max_length=MAX_LISTING_LENGTH)]

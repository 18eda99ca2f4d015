"""What a page takes from its address."""

from typing import Annotated

from fastapi import Query

from montfleet_server.db.tables import MAX_ID

PLAIN_TEXT = r"^[^\x00-\x1f\x7f]*$"
Choice = Annotated[str, Query(pattern=PLAIN_TEXT, max_length=600)]  # A filter in the URL. Empty: any.
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Before = Annotated[int, Query(ge=1, le=MAX_ID)]

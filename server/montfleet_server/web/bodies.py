"""Limits the values in a JSON body. Its size alone would let one small request build millions of objects."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_VALUES = 20_000  # Twice what an upload of the most files needs, with operands and every filter.
MAX_AGENT_VALUES = 1_000_000  # A step of a full run over the largest suite.


class ValueLimit:
    """It counts commas and opening brackets as they arrive, those in strings too."""

    def __init__(self, app: ASGIApp, agent_prefix: str) -> None:
        self._app, self._agent_prefix = app, agent_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].endswith("/webhook"):  # That is parsed only if it is signed.
            return await self._app(scope, receive, send)
        limit, count = MAX_AGENT_VALUES if scope["path"].startswith(self._agent_prefix) else MAX_VALUES, 0

        async def receive_and_count() -> Message:
            nonlocal count
            message = await receive()
            count += sum(map(message.get("body", b"").count, b",[{"))
            if count > limit:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request has at most {limit:,} values")
            return message

        return await self._app(scope, receive_and_count, send)

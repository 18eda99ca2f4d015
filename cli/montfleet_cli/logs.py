"""Logs go to standard error: lines for a person, or one JSON object each for a collector."""

import logging
import threading
from enum import StrEnum
from typing import Annotated

import typer

from montfleet_core.reports.text import harmless


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


Format = Annotated[LogFormat, typer.Option(envvar="MONTFLEET_LOG_FORMAT", case_sensitive=False)]


class _TextFormatter(logging.Formatter):
    """JSON needs no such care, since it is written in ASCII."""

    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def _log_end_of_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        logging.getLogger(__name__).error("a thread failed", exc_info=failure.exc_value)


def start_logging(level: int, form: LogFormat = LogFormat.TEXT) -> None:
    """`level` is for montfleet's own messages. Libraries are heard from warnings up."""
    handler = logging.StreamHandler()
    if form is LogFormat.JSON:
        from pythonjsonlogger.json import JsonFormatter  # Only a service needs it.

        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True))
    else:
        handler.setFormatter(_TextFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = _log_end_of_thread
    for name in "montfleet_agent", "montfleet_server":
        logging.getLogger(name).setLevel(level)

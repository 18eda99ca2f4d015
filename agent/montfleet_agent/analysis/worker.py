"""A process that reads users' machine code, within limits. It answers each request with one line of JSON."""

import gc
import json
import os
import pickle
import resource
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from montfleet_agent.analysis.listing.native import list_native
from montfleet_agent.analysis.listing.wasm import list_wasm
from montfleet_agent.analysis.proof.prover import prove
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.trace import Proof, Trace
from montfleet_agent.analysis.tracing import trace
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_core.targets import Target

CPU_SECONDS = 300  # For one request. The count of instructions ends it long before, even on a Raspberry Pi.
IDLE_SECONDS = 30
# At the usual rate, collecting takes a third of a proof's time. Few proofs hold this many objects at once.
_OBJECTS_BETWEEN_COLLECTIONS = MEMORY_BYTES // 1000


def _trace(subject: Subject) -> object:
    try:
        found = trace(subject)
    except Exception as error:  # Machine code may be anything, and so may what it does to a decoder.
        found = Trace.not_followed(f"the analysis failed: {error!r}")
    return found.model_dump(mode="json")


def _prove(subject: Subject, input_limit: int, output_limit: int) -> object:
    try:
        proof = prove(subject, input_limit, output_limit)
    except Exception as error:  # Likewise.
        proof = Proof(gap=f"the proof failed: {error!r}")
    return proof.model_dump(mode="json")


def _listing(subject: Subject, can_decode: bool) -> object:
    with suppress(Exception):  # Likewise.
        return list_wasm(subject) if subject.target is Target.WASM32 else list_native(subject, can_decode)
    return None


def _source_line(file: bytes, stripped: bytes, position: int) -> object:
    from montfleet_agent.analysis.source_lines import source_line  # Slow to import, and only a fault needs it.

    with suppress(Exception):  # Likewise, and the instruction is named anyway.
        return source_line(file, stripped, position)
    return None


_REQUESTS: dict[str, Callable[..., Any]] = {
    "trace": _trace,
    "proof": _prove,
    "listing": _listing,
    "source line": _source_line,
}


def _lower_limit(kind: int, wanted: int) -> None:
    _, hard = resource.getrlimit(kind)
    with suppress(ValueError):  # macOS has no limit on memory.
        resource.setrlimit(kind, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard))


def main() -> None:
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_AS, MEMORY_BYTES)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.freeze()
    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0] and sys.stdin.buffer.peek():  # type: ignore[union-attr]
        request, arguments = pickle.load(sys.stdin.buffer)
        _lower_limit(resource.RLIMIT_CPU, int(time.process_time()) + CPU_SECONDS)
        answer = _REQUESTS[request](*arguments)
        sys.stdout.write(json.dumps(answer) + "\n")
        sys.stdout.flush()
        gc.collect()
        gc.freeze()  # What is left is remembered for later requests, and need not be searched again.
    os._exit(0)  # Taking it all apart would be slow, and the lifter would report what is frozen as leaked.


if __name__ == "__main__":
    main()

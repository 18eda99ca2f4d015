"""A profile in words, alike in terminals, pages and messages."""

from montfleet_core.judging.profiles import InstructionKind, Profile


def describe_profile(head: Profile | None, base: Profile | None = None) -> str:
    """With a base, how each figure changed."""
    if head is None:
        return ""
    old = base or head
    kinds = _changed_kinds(base, head) if base else _kinds(head)
    return ", ".join(
        [
            f"{_figure(old.total, head.total)} instructions" + (f" ({kinds})" if kinds else ""),
            f"{_figure(old.code_bytes, head.code_bytes)} bytes of code",
            f"{_figure(old.stack_bytes, head.stack_bytes)} of stack",
        ]
    )


def _figure(old: float, new: float) -> str:
    return f"{new:.10g}" if old == new else f"{old:.10g} to {new:.10g}"


def _kinds(profile: Profile) -> str:
    counts = profile.instructions
    return ", ".join(f"{counts[kind]:.10g} {kind}" for kind in InstructionKind if kind in counts)


def _changed_kinds(old: Profile, new: Profile) -> str:
    changes = {kind: new.instructions.get(kind, 0) - old.instructions.get(kind, 0) for kind in InstructionKind}
    largest_first = sorted(changes, key=lambda kind: -abs(changes[kind]))
    return ", ".join(f"{round(changes[kind], 1):+.10g} {kind}" for kind in largest_first if changes[kind])

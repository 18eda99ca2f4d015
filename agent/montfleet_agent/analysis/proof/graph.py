"""Makes nodes, each in its simplest form, so that what compilers write in many ways is met in one."""

from itertools import permutations

from montfleet_agent.analysis.proof.nodes import CONSTANT, JOIN, OPERATIONS, SELECT, Node, narrowest

_BITWISE = {"INT_AND", "INT_OR", "INT_XOR"}
_ZERO_WITH_ITSELF = {"INT_XOR", "INT_SUB", "INT_LESS", "INT_SBORROW", "INT_NOTEQUAL"}
_ZERO_WITH_ZERO = {"INT_AND", "INT_MULT", "INT_CARRY"}
_COMMUTES = {"INT_ADD", "INT_MULT", "INT_AND", "INT_OR", "INT_XOR"}
_RIGHT_IDENTITIES = dict.fromkeys(["INT_ADD", "INT_SUB", "INT_OR", "INT_XOR", "INT_LEFT", "INT_RIGHT"], 0)
_RIGHT_IDENTITIES["INT_MULT"] = 1


class Graph:
    """It never holds the same computation twice."""

    def __init__(self) -> None:
        self.position = 0
        self.count = 0
        self._known: dict[object, Node] = {}

    def unknown(self, operation: str, size: int) -> Node:
        """It is equal to no other."""
        return self._new(operation, size, ())

    def constant(self, value: int, size: int) -> Node:
        if (value, size) not in self._known:
            self._known[value, size] = self._new(CONSTANT, size, (), value)
        return self._known[value, size]

    def piece(self, whole: Node, start: int, size: int) -> Node:
        return self.apply("SUBPIECE", size, whole, self.constant(start, 4))

    def apply(self, operation: str, size: int, *operands: Node) -> Node:
        key = operation, size, operands
        if key not in self._known:
            self._known[key] = self._simpler(operation, size, operands) or self._new(operation, size, operands)
        return self._known[key]

    def _new(self, operation: str, size: int, operands: tuple[Node, ...], value: int | None = None) -> Node:
        self.count += 1
        return Node(self.count, operation, size, operands, self.position, value)

    def _simpler(self, operation: str, size: int, operands: tuple[Node, ...]) -> Node | None:
        values = [each.value for each in operands]
        if None not in values:
            return self.constant(OPERATIONS[operation](operands[0].bits, *values) & (1 << 8 * size) - 1, size)
        if operation == SELECT:
            return operands[1] if operands[1] is operands[2] else self._as_carry_of_two_words(*operands)
        if operation == operands[0].operation == "BOOL_NEGATE":
            return operands[0].operands[0]
        if len(operands) != 2:
            return None
        a, b = reversed(operands) if operation in _COMMUTES and values[0] is not None else operands
        if (a is b and operation in _ZERO_WITH_ITSELF) or (0 in values and operation in _ZERO_WITH_ZERO):
            return self.constant(0, size)
        if (a is b and operation in ("INT_AND", "INT_OR")) or b.value == _RIGHT_IDENTITIES.get(operation, -1):
            return a
        if operation == JOIN and b.value == 0:
            return self.apply("INT_ZEXT", size, a)
        if operation == "FLAG" and a.operation == "FLAGS" and b.value is not None:
            return a.operands[b.value]
        if operation == "SUBPIECE" and b.value is not None:
            return self._simpler_piece(a, b.value, size)
        if operation == a.operation == "INT_AND" and b.value and (earlier := a.operands[1].value):
            return self.apply(operation, size, a.operands[0], self.constant(earlier & b.value, size))
        if operation == "INT_AND" and a.operation == "INT_XOR" and b.value and b.value > 1:
            return self.apply("INT_XOR", size, *(self.apply(operation, size, each, b) for each in a.operands))
        if operation in ("INT_EQUAL", "INT_NOTEQUAL"):
            return self._against_a_constant(operation, size, a, b)
        if operation == "INT_XOR":
            return self._as_blend(a, b) or self._as_blend(b, a)
        if operation == "INT_OR" and a.operation == b.operation == "INT_LESS":
            return self._as_no_borrow(a, b)
        return self._as_carry(a, b, size) if operation == "INT_LESS" else None

    def _against_a_constant(self, test: str, size: int, a: Node, b: Node) -> Node | None:
        if a.value is None and b.value is None:
            return self.apply(test, size, self.apply("INT_SUB", a.size, a, b), self.constant(0, a.size))
        is_difference = b.value == 0 and a.operation == "INT_SUB" and a.operands[1].value is not None
        return self.apply(test, size, *a.operands) if is_difference else None

    def _as_carry(self, less: Node, more: Node, size: int) -> Node | None:
        """C has no carry flag, so a sum or a difference is compared with its operand."""
        if less.operation == "INT_ADD" and more in less.operands:
            return self.apply("INT_CARRY", size, *less.operands)
        if more.operation == "INT_SUB" and more.operands[0] is less:
            return self.apply("INT_LESS", size, *more.operands)
        return None

    def _as_blend(self, masked: Node, other: Node) -> Node | None:
        """`((a ^ b) & mask) ^ b` picks a or b."""
        for difference, mask in permutations(masked.operands) if masked.operation == "INT_AND" else ():
            if difference.operation == "INT_XOR" and other in difference.operands and mask.value is None:
                one, size = difference.operands[difference.operands[0] is other], masked.size
                kept = self.apply("INT_AND", size, other, self.apply("INT_NEGATE", size, mask))
                return self.apply("INT_OR", size, self.apply("INT_AND", size, one, mask), kept)
        return None

    def _as_no_borrow(self, is_more: Node, is_tie_with_carry: Node) -> Node | None:
        """Ghidra's carry for ARM's `sbc`: a > b, or a - b is less than the carry that came in."""
        (b, a), (difference, carry) = is_more.operands, is_tie_with_carry.operands
        if (
            is_more.size > 1
            or not _is_bit(flag := narrowest(carry))
            or difference is not self.apply("INT_SUB", a.size, a, b)
        ):
            return None
        borrow_in = self.apply("BOOL_NEGATE", flag.size, flag)
        borrow_in = borrow_in if flag is carry else self.apply("INT_ZEXT", a.size, borrow_in)
        borrows = self.apply("INT_LESS", 1, a, b), self.apply("INT_LESS", 1, difference, borrow_in)
        return self.apply("BOOL_NEGATE", 1, self._new("INT_OR", 1, borrows))

    def _as_carry_of_two_words(self, tie: Node, low_carry: Node, is_less: Node) -> Node | None:
        """The upper word of the sum is compared with its operand. If they tie, the lower word's carry decides."""
        if low_carry.operation != "INT_CARRY" or is_less.operation != "INT_LESS":
            return None
        total, term = is_less.operands
        if total.operation != "INT_ADD" or narrowest(tie) is not self.apply("INT_EQUAL", 1, total, term):
            return None
        for inner, last in permutations(total.operands):
            if inner.operation != "INT_ADD" or term not in (others := [*inner.operands, last]):
                continue
            others.remove(term)
            if low_carry in map(narrowest, others):
                carries = (self.apply("INT_CARRY", is_less.size, *each.operands) for each in (inner, total))
                return self.apply("INT_OR", is_less.size, *carries)
        return None

    def _simpler_piece(self, whole: Node, start: int, size: int) -> Node | None:
        if start == 0 and size == whole.size:
            return whole
        if start == 0 and self._is_narrow_at_heart(whole, size):
            return self.apply(whole.operation, size, *(self.piece(each, 0, size) for each in whole.operands))
        if whole.operation == "INT_RIGHT" and start == 0:
            return self._double_shift(whole.operands[0], whole.operands[1], size)
        if whole.operation not in ("INT_ZEXT", JOIN):
            return None
        low = whole.operands[0]
        if start + size <= low.size:
            return self.piece(low, start, size)
        if start < low.size:
            return None
        if whole.operation == JOIN:
            return self.piece(whole.operands[1], start - low.size, size)
        return self.constant(0, size)

    def _is_narrow_at_heart(self, node: Node, size: int) -> bool:
        """As `lea eax, [rbx + rcx]` is, which adds in 64 bits and keeps 32."""
        if node.operation in _BITWISE:
            return all(each.value is None for each in node.operands)
        was_widened = all(each.operation == "INT_ZEXT" and each.operands[0].size == size for each in node.operands)
        return node.operation == "INT_ADD" and size == 4 and (was_widened or node.position == self.position)

    def _double_shift(self, pair: Node, distance: Node, size: int) -> Node | None:
        """A word from the middle of two, as `extr` takes it."""
        bits = 8 * size
        match pair:
            case Node(operation="INT_OR", operands=(Node(operation="INT_LEFT", operands=(high, up)), low)):
                is_pair = up.value == bits and low.operation == "INT_ZEXT" and low.operands[0].size == size
                if is_pair and distance.value and distance.value < bits:
                    left = self.apply(
                        "INT_LEFT", size, self.piece(high, 0, size), self.constant(bits - distance.value, 4)
                    )
                    return self.apply("INT_OR", size, left, self.apply("INT_RIGHT", size, low.operands[0], distance))
        return None


def _is_bit(node: Node) -> bool:
    if node.operation in ("BOOL_NEGATE", "INT_OR"):
        return all(map(_is_bit, node.operands))
    return node.operation in ("INT_CARRY", "INT_LESS", "INT_LESSEQUAL")

"""What the gate lends to an operation's module, so that it can aim its own operands."""

from collections.abc import Callable, Sequence
from functools import partial

from montfleet_agent.gate.draws import Draws, Pair
from montfleet_core.operations.operation import Ring


class OperandSource:
    """`montfleet_core.operations.operation.Source` describes each method."""

    def __init__(self, draws: Draws, aims: Sequence[Callable[[Draws], Pair]]) -> None:
        self.ring: Ring = draws.layout
        self.limit, self.under, self.pick, self.lift = draws.limit, draws.under, draws.pick, draws.lift
        self._draws, self._aims = draws, aims

    def operand(self) -> int:
        draw = self._draws
        near_limit: Callable[[], int] = partial(draw.near_top, draw.limit)
        kinds = draw.special, draw.special, draw.extreme, draw.runs, draw.uniform, near_limit
        return draw.operand(draw.pick(*kinds)())

    def awkward_sum(self) -> int:
        draw = self._draws
        return draw.pick(lambda: draw.boundary(2 * draw.limit), draw.close_call, self.ripple)()

    def ripple(self) -> int:
        return self._draws.operand(self._draws.extreme())

    def factors(self) -> Pair:
        x, y = self.pick(*self._aims)(self._draws)
        return self.pick((x, y), (y, x))

    def unit(self) -> Pair:
        return self._draws.unit(self.limit, variety=40)

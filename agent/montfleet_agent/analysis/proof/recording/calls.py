"""Records a call, and finds the products in it: one for each element of a batch or a result, and each lane."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby

from montfleet_agent.analysis.machine import Program
from montfleet_agent.analysis.memory import Memory
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.nodes import LIMB, Node, needed_for
from montfleet_agent.analysis.proof.products import Path, Product
from montfleet_agent.analysis.proof.recording.paths import endings_of
from montfleet_agent.analysis.proof.recording.recorder import NodeByte, Recorder
from montfleet_agent.analysis.proof.regions import Region
from montfleet_agent.analysis.subject import Call, Subject, widths_of
from montfleet_agent.analysis.taint import UNKNOWN, Bytes
from montfleet_agent.build.linked import PACK, UNPACK

_Number = Sequence[Node]  # Its limbs.


class RecordedCall:
    def __init__(self, subject: Subject, program: Program, call: Call) -> None:
        """Raises GiveUp or Stop."""
        self._subject, self._program = subject, program
        self._count = subject.lanes if call.count is None else call.count
        self.recorder = Recorder()
        self.memories: list[Memory] = []
        widths = widths_of(call.entry)
        self._result_width = widths["z"]
        counts = {address: widths[name] for name, address in call.addresses.items() if name != "z"}
        self._operands: list[list[_Number]] = []  # Each element of x and then of y, by lane or place in the batch.
        elements: dict[int, Bytes] = {}
        for address, count in counts.items():
            operands = [[self._new_number() for _ in range(self._count)] for _ in range(count)]
            elements[address] = [byte for operand in operands for byte in self._element_of(operand)]
            self._operands += operands
        self._first_element = next(iter(elements.values()))
        contents = {name: elements[address] for name, address in call.addresses.items() if address in elements}
        packings = len(self.memories)
        regions = self._results_of(replace(call, contents=contents))
        # Of the entry point alone: the arguments of `mont_pack` and `mont_unpack` never overlap.
        self.reads_after_writing = any(memory.reads_after_writing for memory in self.memories[packings:])
        if len(regions) > 1 and self._count > 1:
            raise GiveUp("it branches on several products at once")
        endings = [list(self._paths(region, result)) for region, result in regions]
        self.products: list[Product] = list(zip(*endings, strict=True))

    def _new_number(self) -> _Number:
        layout = self._subject.layout
        return [self.recorder.graph.unknown(LIMB, layout.word_bits // 8) for _ in range(layout.limbs)]

    def _results_of(self, call: Call) -> list[tuple[Region, Bytes]]:
        """Ways that leave the same result are one path."""
        results: dict[tuple[int, ...], tuple[Region, Bytes]] = {}
        for region, memory in endings_of(self._program, call, self.recorder):
            self.memories.append(memory)
            key = tuple(map(id, memory.result))
            results[key] = (results[key][0] | region if key in results else region), memory.result
        return list(results.values())

    def _element_of(self, numbers: Sequence[_Number]) -> Bytes:
        """A product need not restore the padding of an own element, so nothing may be assumed of that."""
        data = [byte for limb in chain(*numbers) for byte in self.recorder.bytes_of(limb)]
        if not self._subject.has_own_element:
            return data
        return [byte if type(byte) is NodeByte else UNKNOWN for byte in self._converted(PACK, data)]

    def _converted(self, entry: str, data: Bytes) -> Bytes:
        if entry not in self._subject.functions:
            raise GiveUp(f"its {entry} was not found")
        call = self._subject.call(entry)
        unknown = [UNKNOWN] * call.sizes["x"]
        (_, result), *others = self._results_of(
            replace(call, contents={"z": unknown, "x": data + unknown[len(data) :]})
        )
        if others:
            raise GiveUp(f"its {entry} branches on an operand")
        return result

    def _paths(self, region: Region, result: Bytes) -> Iterator[Path]:
        has_own_element, layout = self._subject.has_own_element, self._subject.layout
        data, size = self._converted(UNPACK, result) if has_own_element else result, layout.word_bits // 8
        length = self._count * self._result_width * layout.value_bytes
        limbs = [self.recorder.node_of(data[at : at + size]) for at in range(0, length, size)]
        numbers = [limbs[at : at + layout.limbs] for at in range(0, len(limbs), layout.limbs)]
        repacked = self._pairs_by_lane(result, self._element_of(numbers)) if has_own_element else {}
        for index, number in enumerate(numbers):
            part, place = divmod(index, self._count)
            operands = [operand[place] for operand in self._operands]
            yield Path(operands, number, region, repacked.get(index, ()), part)

    def _pairs_by_lane(self, result: Bytes, repacked: Bytes) -> Mapping[int, list[tuple[Node, Node]]]:
        """Of the words that packing sets."""
        lanes = {limb: lane for lane, number in enumerate(self._operands[0]) for limb in number}
        pairs, start = defaultdict[int, list[tuple[Node, Node]]](list), 0
        for word, run in groupby(self._first_element, key=lambda byte: byte.node if type(byte) is NodeByte else None):
            place = slice(start, start := start + len(list(run)))
            if word:
                lane = next((lanes[each] for each in needed_for([word]) if each in lanes), 0)
                pairs[lane].append((self.recorder.node_of(result[place]), self.recorder.node_of(repacked[place])))
        return pairs

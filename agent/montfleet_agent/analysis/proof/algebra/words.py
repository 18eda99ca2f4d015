"""Cuts values at a power of two. It is the one step that makes unknowns, and it avoids that wherever it can."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from montfleet_agent.analysis.proof.algebra import polynomials
from montfleet_agent.analysis.proof.algebra.facts import Facts
from montfleet_agent.analysis.proof.algebra.polynomials import ONE, Monomial, Polynomial
from montfleet_agent.analysis.proof.algebra.values import Key, Value

_NEARLY_WHOLE_BITS = 8


class Cut(NamedTuple):
    """What an unknown stands for: whole = word + carry * 2^bits."""

    whole: Value
    bits: int
    word: Value
    carry: Value


@dataclass
class Words:
    facts: Facts
    cuts: dict[int, Cut] = field(default_factory=dict)  # By unknown. All cases share it.
    _remainders: dict[tuple[int, Key], Value] = field(default_factory=dict)
    _widths: set[int] = field(default_factory=set)  # Of the cuts.
    _by_lower_half: dict[tuple[int, Key], Value] = field(default_factory=dict)  # Words that were cut at twice that.

    def copy(self) -> Self:
        tables = self._remainders.copy(), self._widths.copy(), self._by_lower_half.copy()
        return type(self)(self.facts.copy(), self.cuts, *tables)

    def number(self, number: int) -> Value:
        return Value.number(self.facts.unknowns, number)

    def remainder(self, value: Value, bits: int) -> Value:
        mask = (1 << bits) - 1
        if value.is_fixed:
            return self.number(value.low & mask)
        if choice := value.choice:
            return choice.bit.picks(choice.if_clear & mask, choice.if_set & mask)
        if value.congruent and value.congruent[1] >= bits:
            value = value.congruent[0]
        low_terms = self._low_bits(value.by_carries, bits)
        if polynomials.is_constant(low_terms):  # As for the word that Montgomery's reduction cancels.
            return self.number(low_terms.get(ONE, 0))
        key = bits, frozenset(low_terms.items())
        if key not in self._remainders:
            self._remainders[key] = self._new_remainder(value, bits, low_terms)
        found = self._remainders[key]
        return found.within(value.low, value.high) if value.low >= 0 and value.high <= mask else found

    def known_remainder(self, value: Value, bits: int) -> Value | None:
        low_terms = self._low_bits(value.by_carries, bits)
        if polynomials.is_constant(low_terms):
            return self.number(low_terms.get(ONE, 0))
        return self._remainders.get((bits, frozenset(low_terms.items())))

    def quotient(self, value: Value, bits: int, congruent: Value | None = None) -> Value:
        """Rounded down. `congruent` has the same remainder, and may be simpler."""
        if value.is_fixed:
            return self.number(value.low >> bits)
        if choice := value.choice:
            return choice.bit.picks(choice.if_clear >> bits, choice.if_set >> bits)
        quotient = (value - self.remainder(congruent or value, bits)).divided_exactly(bits)
        quotient = self.facts.tightened(quotient.within(value.low >> bits, value.high >> bits))
        return self.facts.as_number(quotient) if quotient.is_fixed else quotient

    def nearby_quotient(self, value: Value, bits: int, distance: int) -> Value:
        """For some multiple of 2^bits that is no further from the value than that."""
        if (greatest := value.high + distance >> bits) << bits < value.low - distance + (1 << bits):
            return self.number(greatest)
        return self._new_cut(value + distance, bits, greatest_word=2 * distance).carry

    def cut_of(self, monomial: Monomial) -> Cut | None:
        return self.cuts.get(monomial[0]) if len(monomial) == 1 else None

    def pin_carries(self, monomials: Iterable[Monomial]) -> None:
        """Where bounds do, as for the borrow that a subtraction drops after a comparison. Each may need the last."""
        for cut in filter(None, map(self.cut_of, monomials)):
            self.facts.tightened(cut.carry, uses_input_bound=True)
            self.facts.assume_deductions()

    def is_less(self, a: Value, b: Value, bits: int) -> Value:
        """For values that differ by less than 2^bits."""
        return -self.quotient(a - b, bits)

    def is_nonzero(self, word: Value, bits: int) -> Value:
        if word.low > 0:
            return self.number(1)
        return word if word.high <= 1 else self.quotient(word + ((1 << bits) - 1), bits)

    def _low_bits(self, polynomial: Polynomial, bits: int) -> Polynomial:
        self.facts.unknowns.budget.spend(len(polynomial))
        return polynomials.low_bits(polynomial, bits)

    def _new_remainder(self, value: Value, bits: int, low_terms: Polynomial) -> Value:
        mask = (1 << bits) - 1
        if complement := self._remainders.get((bits, _key_of_complement(low_terms, mask))):
            return -complement + mask
        if value.low >> bits != value.high >> bits:
            # The top limb of p - x looks as if it could be -1, until x is bounded as a whole.
            value = self.facts.tightened(value, uses_input_bound=value.low == -1)
        if value.low >> bits == value.high >> bits:
            return value - (value.low >> bits << bits)
        if choice := value.choice:
            return choice.bit.picks(choice.if_clear & mask, choice.if_set & mask)
        if (lower := self._without_high_carries(value, bits)) is not value:
            lower = self.facts.tightened(lower)
            if lower.low >> bits == lower.high >> bits:
                return lower - (lower.low >> bits << bits)
        if value.congruent:
            low_part, low_bits = value.congruent
            if low_part.low >= 0 and low_part.high < 1 << low_bits:  # It cannot carry into the rest.
                return self.remainder(value - low_part, bits) + low_part
        if 0 < (zeros := value.trailing_zeros) < bits:
            return self.remainder(value.divided_exactly(zeros), bits - zeros) * (1 << zeros)
        centred = value - (value.high >> bits << bits)
        width = max(~centred.low, centred.high).bit_length()
        if width < bits:  # A sign is the same at every width, so it gets one unknown.
            word = centred.plus(self.quotient(centred, width), -1 << bits)
            return replace(word, low=0, high=mask, congruent=(centred, bits))
        if wider := self._by_lower_half.pop((bits, frozenset(low_terms.items())), None):
            return self._lower_part(wider, 2 * bits, bits)
        return self._from_another_cut(value, bits) or self._cut(value, bits)

    def _from_another_cut(self, value: Value, bits: int) -> Value | None:
        """Two cuts of one value must share their unknowns, or nothing would tie their carries together."""
        for width in sorted(self._widths - {bits}, key=lambda width: abs(width - bits)):
            word = self.known_remainder(value, width)
            if word and width < bits:
                return word.plus(self.remainder(self.quotient(value, width), bits - width), 1 << width)
            if word and word.key != value.key:
                return self._lower_part(word, width, bits)
        return None

    def _lower_part(self, word: Value, width: int, bits: int) -> Value:
        lower = self._new_remainder(word, bits, self._low_bits(word.by_carries, bits))
        upper = (word - lower).divided_exactly(bits).within(0, word.high >> bits)
        key = width - bits, frozenset(self._low_bits(upper.by_carries, width - bits).items())
        self._remainders.setdefault(key, upper)  # So that it is recognised, if it is met in another form.
        return lower

    def _without_high_carries(self, value: Value, bits: int) -> Value:
        """It is congruent to the value, and may be far smaller. Each word that can overflow gets its carry back."""
        for monomial in value.by_words:
            if cut := self.cut_of(monomial):
                weight = value.by_words.get(monomial, 0) << cut.bits >> self.facts.unknowns.fraction_bits
                turns = weight + (1 << bits - 1) >> bits
                if turns and abs(weight - (turns << bits)) < 1 << bits >> _NEARLY_WHOLE_BITS:
                    value = value.plus(cut.carry, turns << bits)
        return value

    def _cut(self, value: Value, bits: int) -> Value:
        self._widths.add(bits)
        word = self._new_cut(value, bits, greatest_word=(1 << bits) - 1).word
        if bits / 2 in self._widths:
            self._by_lower_half[bits // 2, frozenset(self._low_bits(value.by_carries, bits // 2).items())] = word
        return word

    def _new_cut(self, value: Value, bits: int, greatest_word: int) -> Cut:
        unknowns = self.facts.unknowns
        number = unknowns.new(greatest_word)
        new = Value.unknown(unknowns, number)
        carry_by_words = polynomials.shifted_right(polynomials.added(value.by_words, new.by_words, -1), bits)
        carry = Value(
            unknowns, new.by_carries, carry_by_words, -(greatest_word - value.low >> bits), value.high >> bits
        )
        word_by_carries = polynomials.added(value.by_carries, new.by_carries, -1 << bits)
        self.cuts[number] = Cut(value, bits, Value(unknowns, word_by_carries, new.by_words, 0, greatest_word), carry)
        return self.cuts[number]


def _key_of_complement(low_terms: Polynomial, mask: int) -> Key:
    complement = {monomial: -coefficient & mask for monomial, coefficient in low_terms.items()}
    complement[ONE] = ~low_terms.get(ONE, 0) & mask
    return frozenset(term for term in complement.items() if term[1])

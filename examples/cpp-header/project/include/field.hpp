// A prime field in Montgomery form, written as a header-only C++ library would be.
#pragma once
#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <iomanip>
#include <ostream>
#include <span>
#include <stdexcept>

namespace field {

template <std::size_t N>
using Words = std::array<std::uint64_t, N>;

template <std::size_t N, Words<N> P>
class Element {
  using Wide = unsigned __int128;
  static_assert(P.back() >> 63 == 0, "the modulus needs a spare bit");

  // -1/P mod 2^64, by Newton's iteration.
  static constexpr std::uint64_t negative_inverse = [] {
    std::uint64_t inverse = 1;
    for (int step = 0; step < 6; step++) inverse *= 2 - P[0] * inverse;
    return -inverse;
  }();

  Words<N> words_{};

 public:
  static Element from_montgomery(std::span<const std::uint64_t> words) {
    if (words.size() != N) throw std::invalid_argument("wrong number of words");
    Element element;
    std::copy_n(words.begin(), N, element.words_.begin());
    return element;
  }

  const Words<N> &montgomery() const { return words_; }

  friend Element operator*(const Element &x, const Element &y) {
    Words<N> sum{};
    for (const std::uint64_t word : y.words_) {
      Wide product = Wide{x.words_[0]} * word + sum[0];
      const std::uint64_t quotient = static_cast<std::uint64_t>(product) * negative_inverse;
      Wide reduced = Wide{P[0]} * quotient + static_cast<std::uint64_t>(product);
      assert(static_cast<std::uint64_t>(reduced) == 0);
      for (std::size_t i = 1; i < N; i++) {
        product = Wide{x.words_[i]} * word + sum[i] + (product >> 64);
        reduced = Wide{P[i]} * quotient + static_cast<std::uint64_t>(product) + (reduced >> 64);
        sum[i - 1] = reduced;
      }
      sum.back() = (product >> 64) + (reduced >> 64);
    }
    return from_montgomery(below_modulus(sum));
  }

  friend std::ostream &operator<<(std::ostream &out, const Element &element) {
    for (std::size_t i = N; i--;) out << std::hex << std::setw(16) << std::setfill('0') << element.words_[i];
    return out;
  }

 private:
  static Words<N> below_modulus(const Words<N> &value) {
    Words<N> less;
    std::uint64_t borrow = 0;
    for (std::size_t i = 0; i < N; i++) {
      const Wide difference = Wide{value[i]} - P[i] - borrow;
      less[i] = difference;
      borrow = difference >> 127;
    }
    return borrow ? value : less;
  }
};

using Fr = Element<4, Words<4>{0x43e1f593f0000001, 0x2833e84879b97091, 0xb85045b68181585d, 0x30644e72e131a029}>;

}  // namespace field

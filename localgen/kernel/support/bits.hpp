// Small sets of fixed size, as bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace localgen {

inline int lowest_bit(uint64_t word) {
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward64(&index, word);
    return int(index);
#else
    return __builtin_ctzll(word);
#endif
}

template <size_t Members> class Bits {
  public:
    bool has(unsigned bit) const { return (words[bit / 64] >> (bit % 64)) & 1; }
    // Whether it has all 64 members from `first`, which is a multiple of 64.
    bool has_block(unsigned first) const { return words[first / 64] == ~uint64_t(0); }
    bool within(const Bits &other) const {
        uint64_t outside = 0;
        for (size_t i = 0; i < WORDS; i++) outside |= words[i] & ~other.words[i];
        return outside == 0;
    }

    void add(unsigned bit) { words[bit / 64] |= uint64_t(1) << (bit % 64); }
    void add(const Bits &other) {
        for (size_t i = 0; i < WORDS; i++) words[i] |= other.words[i];
    }
    void add_all() { words.fill(~uint64_t(0)); }

    // Visits the members in rising order.
    template <class Visit> void each(Visit visit) const {
        for (size_t i = 0; i < WORDS; i++)
            for (uint64_t word = words[i]; word; word &= word - 1) visit(uint8_t(i * 64 + lowest_bit(word)));
    }

  private:
    static_assert(Members % 64 == 0 && Members <= 256);
    static constexpr size_t WORDS = Members / 64;

    std::array<uint64_t, WORDS> words{};
};

using ByteSet = Bits<256>;

}  // namespace localgen

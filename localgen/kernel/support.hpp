// Small containers and the work meter that the whole kernel shares.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace localgen {

using Id = uint32_t;
using Ids = std::vector<Id>;
using Size = uint64_t;

constexpr Id NONE = 0xFFFFFFFF;
constexpr Id UNBOUNDED = 0xFFFFFFFF;
constexpr Size NEVER = Size(1) << 62;  // The length of a text that does not exist.
constexpr Size VAST = Size(1) << 60;   // Finite lengths saturate here.

inline Size plus(Size a, Size b) { return a == NEVER || b == NEVER ? NEVER : std::min(a + b, VAST); }

inline Size times(Size length, Size count) {
    if (count == 0) return 0;
    if (length == NEVER) return NEVER;
    return length > VAST / count ? VAST : length * count;
}

inline Id one_less(Id bound) { return bound == 0 || bound == UNBOUNDED ? bound : bound - 1; }
inline uint64_t pair_key(Id a, Id b) { return uint64_t(a) << 32 | b; }

template <class T> void sort_unique(std::vector<T> &values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

struct TooComplex : std::runtime_error {
    TooComplex() : std::runtime_error("too complex") {}
};

// Compiling sets an allowance; matching leaves it at NEVER, so nothing is refused halfway through a text.
inline thread_local Size allowance = NEVER;

inline void spend(Size work) {
    if (allowance == NEVER) return;
    if (work > allowance) throw TooComplex();
    allowance -= work;
}

struct Span {
    const Id *data = nullptr;
    Id size = 0;
    const Id *begin() const { return data; }
    const Id *end() const { return data + size; }
    Id operator[](size_t i) const { return data[i]; }
    Span from(Id offset) const { return {data + offset, size - offset}; }
};

// Numbers equal sequences equally, from 0 up. Stored sequences never move.
class Interner {
  public:
    Interner() = default;
    Interner(const Interner &) = delete;

    Id intern(const Id *data, size_t size) {
        uint64_t mixed = size;
        for (size_t i = 0; i < size; i++) mixed = (mixed ^ data[i] ^ mixed >> 29) * 0x9E3779B97F4A7C15;
        const Id hash = Id(mixed >> 32);
        size_t slot = hash & (table.size() - 1);
        for (; table[slot].id != NONE; slot = (slot + 1) & (table.size() - 1)) {
            if (table[slot].hash != hash) continue;
            const Span known = spans[table[slot].id];
            if (known.size == size && std::equal(data, data + size, known.data)) return table[slot].id;
        }
        const Id id = Id(spans.size());
        spans.push_back({keep(data, size), Id(size)});
        table[slot] = {hash, id};
        if (spans.size() * 2 > table.size()) grow();
        return id;
    }
    Id intern(const Ids &values) { return intern(values.data(), values.size()); }
    Id intern(std::initializer_list<Id> values) { return intern(values.begin(), values.size()); }
    Span operator[](Id id) const { return spans[id]; }
    size_t bytes() const { return kept * sizeof(Id) + spans.size() * sizeof(Span) + table.size() * sizeof(Slot); }

  private:
    struct Slot {
        Id hash = 0, id = NONE;
    };

    const Id *keep(const Id *data, size_t size) {
        if (size > room) {
            room = std::max(size, std::clamp<size_t>(kept, 256, 1 << 14));
            blocks.emplace_back(new Id[room]);
            vacant = blocks.back().get();
        }
        Id *start = vacant;
        vacant = std::copy(data, data + size, vacant);
        room -= size;
        kept += size;
        return start;
    }

    void grow() {
        std::vector<Slot> wider(table.size() * 2);
        for (const Slot &entry : table) {
            if (entry.id == NONE) continue;
            size_t slot = entry.hash & (wider.size() - 1);
            while (wider[slot].id != NONE) slot = (slot + 1) & (wider.size() - 1);
            wider[slot] = entry;
        }
        table.swap(wider);
    }

    std::vector<Slot> table = std::vector<Slot>(64);
    std::vector<Span> spans;
    std::vector<std::unique_ptr<Id[]>> blocks;
    Id *vacant = nullptr;
    size_t room = 0, kept = 0;
};

// Maps a pair of ids to an id. It sits on the hottest path, where std::unordered_map is several times slower.
class PairMap {
  public:
    Id find(Id a, Id b) const { return table[locate(a, b)].value; }

    void set(Id a, Id b, Id value) {
        Slot &slot = table[locate(a, b)];
        used += slot.value == NONE;
        slot = {a, b, value};
        if (used * 2 <= table.size()) return;
        std::vector<Slot> old(table.size() * 2);
        old.swap(table);
        for (const Slot &entry : old)
            if (entry.value != NONE) table[locate(entry.a, entry.b)] = entry;
    }

    bool insert(Id a, Id b) {
        if (find(a, b) != NONE) return false;
        set(a, b, 0);
        return true;
    }

    size_t bytes() const { return table.size() * sizeof(Slot); }

  private:
    struct Slot {
        Id a = 0, b = 0, value = NONE;
    };

    size_t locate(Id a, Id b) const {
        const size_t mask = table.size() - 1;
        size_t slot = ((a * 0x9E3779B97F4A7C15 + b * 0xC2B2AE3D27D4EB4F) >> 36) & mask;
        while (table[slot].value != NONE && (table[slot].a != a || table[slot].b != b)) slot = (slot + 1) & mask;
        return slot;
    }

    std::vector<Slot> table = std::vector<Slot>(32);
    size_t used = 0;
};

inline int lowest_bit(uint64_t word) {
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward64(&index, word);
    return int(index);
#else
    return __builtin_ctzll(word);
#endif
}

template <size_t Words> struct Bits {
    std::array<uint64_t, Words> words{};

    bool has(unsigned bit) const { return words[bit / 64] >> bit % 64 & 1; }
    void add(unsigned bit) { words[bit / 64] |= uint64_t(1) << bit % 64; }
    void add(const Bits &other) {
        for (size_t i = 0; i < Words; i++) words[i] |= other.words[i];
    }
    bool within(const Bits &other) const {
        uint64_t outside = 0;
        for (size_t i = 0; i < Words; i++) outside |= words[i] & ~other.words[i];
        return !outside;
    }
    template <class Visit> void each(Visit visit) const {
        for (size_t i = 0; i < Words; i++)
            for (uint64_t word = words[i]; word; word &= word - 1) visit(uint8_t(i * 64 + lowest_bit(word)));
    }
};

using ByteSet = Bits<4>;

}  // namespace localgen

// Hash consing: equal values get equal ids, so comparing or caching by value is comparing or caching by id.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "support/growth.hpp"
#include "support/ids.hpp"

namespace localgen {

// The unit in which interned values are hashed and stored.
using Cell = uint32_t;
using Cells = std::vector<Cell>;

template <class T> constexpr size_t cells_in() {
    static_assert(std::has_unique_object_representations_v<T>, "padding would make equal values differ");
    static_assert(sizeof(T) % sizeof(Cell) == 0);
    return sizeof(T) / sizeof(Cell);
}

// The cells of a header followed by some elements.
template <class T> Cells pack(Cell header, const std::vector<T> &elements) {
    Cells cells(1 + elements.size() * cells_in<T>());
    cells.front() = header;
    if (!elements.empty()) std::memcpy(cells.data() + 1, elements.data(), elements.size() * sizeof(T));
    return cells;
}

template <class T> struct Span {
    const T *data = nullptr;
    Index size = 0;

    const T *begin() const { return data; }
    const T *end() const { return data + size; }
    const T &operator[](size_t i) const {
        assert(i < size);
        return data[i];
    }
    const T &front() const { return (*this)[0]; }
    Span from(Index offset) const {
        assert(offset <= size);
        return {data + offset, size - offset};
    }
};

// Numbers sequences of T from 0 up. Stored sequences never move, so a Span stays valid as long as the interner.
template <class Id, class T> class Interner {
  public:
    Interner() = default;
    Interner(const Interner &) = delete;
    Interner &operator=(Interner &&) = default;

    Id intern(const T *data, size_t size) {
        if (spans.size() * 2 >= table.size()) grow();
        const uint32_t hash = hash_of(data, size);
        size_t slot = hash & (table.size() - 1);
        for (; !table[slot].vacant(); slot = (slot + 1) & (table.size() - 1)) {
            if (table[slot].hash != hash) continue;
            const Span<T> known = spans[table[slot].id];
            if (known.size != size) continue;
            if (size == 0 || std::memcmp(data, known.data, size * sizeof(T)) == 0) return table[slot].id;
        }
        const Id id = spans.next_id();
        spans.push_back({keep(data, size), Index(size)});
        table[slot] = {hash, id};
        return id;
    }
    Id intern(const std::vector<T> &values) { return intern(values.data(), values.size()); }
    Span<T> operator[](Id id) const { return spans[id]; }

    // For an interner of single values.
    Id intern_one(const T &value) { return intern(&value, 1); }
    const T &one(Id id) const { return spans[id].front(); }

    size_t bytes() const { return kept + spans.size() * sizeof(Span<T>) + table.size() * sizeof(Slot); }

  private:
    static constexpr size_t SMALLEST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 16;

    struct Slot {
        uint32_t hash = 0;
        Id id = none<Id>;

        bool vacant() const { return id == none<Id>; }
    };

    static uint32_t hash_of(const T *data, size_t size) {
        const auto *bytes = reinterpret_cast<const std::byte *>(data);
        const size_t cells = size * cells_in<T>();
        uint64_t mixed = cells;
        for (size_t i = 0; i < cells; i++) {
            Cell cell;
            std::memcpy(&cell, bytes + i * sizeof(Cell), sizeof(Cell));
            mixed = (mixed ^ cell ^ (mixed >> 29)) * 0x9E3779B97F4A7C15;
        }
        return uint32_t(mixed >> 32);
    }

    // Blocks are plain bytes, written once by memcpy, so packed cells may be read back as the type that was packed.
    const T *keep(const T *data, size_t size) {
        if (size == 0) return nullptr;
        const size_t needed = size * sizeof(T);
        if (needed > room) {
            room = std::max(needed, std::clamp(kept, SMALLEST_BLOCK, LARGEST_BLOCK));
            blocks.emplace_back(new std::byte[room]);
            vacant = blocks.back().get();
        }
        const void *start = std::memcpy(vacant, data, needed);
        vacant += needed;
        room -= needed;
        kept += needed;
        return static_cast<const T *>(start);
    }

    void grow() {
        spans = Table<Id, Span<T>>(with_capacity(spans.data(), spans.size(), table.size()));
        table = doubled(table, [](const Slot &slot) { return slot.hash; });
    }

    std::vector<Slot> table = std::vector<Slot>(64);  // Open addressing; a power of two, at most half full.
    Table<Id, Span<T>> spans;
    std::vector<std::unique_ptr<std::byte[]>> blocks;
    std::byte *vacant = nullptr;
    size_t room = 0, kept = 0;  // In bytes.
};

}  // namespace localgen

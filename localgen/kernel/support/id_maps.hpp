// Hash maps and sets of ids. They sit on the hottest path, where std::unordered_map is several times slower.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/growth.hpp"
#include "support/ids.hpp"

namespace localgen {

// A pair as one key of a standard map, for values that are no ids.
template <class A, class B> uint64_t pair_key(A a, B b) { return (uint64_t(a) << 32) | uint64_t(b); }

template <class A, class B, class Value> class PairMap {
  public:
    // Gives none<Value> for a pair that is not there.
    Value find(A a, B b) const { return table[locate(a, b)].value; }

    void set(A a, B b, Value value) {
        assert(value != none<Value>);
        if (used * 2 >= table.size()) table = doubled(table, [](const Slot &slot) { return home(slot.a, slot.b); });
        Slot &slot = table[locate(a, b)];
        if (slot.vacant()) used++;
        slot = {a, b, value};
    }

    size_t bytes() const { return table.size() * sizeof(Slot); }

  private:
    struct Slot {
        A a{};
        B b{};
        Value value = none<Value>;

        bool vacant() const { return value == none<Value>; }
    };

    static size_t home(A a, B b) { return (uint64_t(a) * 0x9E3779B97F4A7C15 + uint64_t(b) * 0xC2B2AE3D27D4EB4F) >> 36; }

    size_t locate(A a, B b) const {
        const size_t mask = table.size() - 1;
        size_t slot = home(a, b) & mask;
        while (!table[slot].vacant() && (table[slot].a != a || table[slot].b != b)) slot = (slot + 1) & mask;
        return slot;
    }

    std::vector<Slot> table = std::vector<Slot>(32);  // Open addressing; a power of two, at most half full.
    size_t used = 0;
};

template <class A, class B> class PairSet {
  public:
    // Says whether the pair is new.
    bool insert(A a, B b) {
        if (pairs.find(a, b) != none<Index>) return false;
        pairs.set(a, b, 0);
        return true;
    }

  private:
    PairMap<A, B, Index> pairs;
};

template <class Id, class Value> class IdMap {
  public:
    Value find(Id id) const { return pairs.find(id, 0); }
    void set(Id id, Value value) { pairs.set(id, 0, value); }

  private:
    PairMap<Id, Index, Value> pairs;
};

template <class Id> class IdSet {
  public:
    bool has(Id id) const { return members.find(id) != none<Index>; }

    // Says whether the id is new.
    bool insert(Id id) {
        if (has(id)) return false;
        members.set(id, 0);
        return true;
    }

  private:
    IdMap<Id, Index> members;
};

}  // namespace localgen

// How far an object has got.
#pragma once

#include <algorithm>
#include <cassert>

#include "parser/positions.hpp"

namespace localgen {

// One flat array of cells, so that it can be interned as it is: the fields, then the number of keys used from each
// class, a bit for each single key that is settled (written or left out), and a bit for each clause that is marked.
class Positions::ObjectState {
  public:
    ObjectState(const ObjectRule &object, const Link &linked)
        : rule(object), link(linked), settled_at(FIELDS + Index(link.capacities.size())),
          marked_at(settled_at + cells_for(link.single_keys)), data(marked_at + cells_for(rule.clauses)) {}

    const Cells &cells() const { return data; }
    void load(Span<Cell> stored) {
        assert(stored.size == data.size());
        std::copy(stored.begin(), stored.end(), data.begin());
    }

    Count members() const { return data[Members]; }
    bool marked(Index clause) const { return bit(marked_at, clause); }
    bool settled(Index slot) const {
        assert(is_single(slot));
        return bit(settled_at, slot);
    }

    // The keys taken from classes of keys. They are unknown after a key whose text was.
    Term used_keys() const { return Term(data[UsedKeys]); }
    bool used_keys_unknown() const { return data[UsedKeysUnknown]; }
    void set_used_keys(Term keys) { data[UsedKeys] = raw(keys); }
    void set_used_keys_unknown() { data[UsedKeysUnknown] = true; }

    // How many more members a slot can take.
    Count room(Index slot) const {
        if (rule.slots[slot].spare && !link.uses_spares) return 0;
        if (is_single(slot)) return !settled(slot) && link.keys[slot].state != DEAD ? 1 : 0;
        return capacity(slot) == UNBOUNDED ? UNBOUNDED : capacity(slot) - data[used_at(slot)];
    }

    void leave_out(Index slot) {
        assert(is_single(slot));
        set_bit(settled_at, slot);
        for (Index clause : rule.slots[slot].absence_marks) set_bit(marked_at, clause);
    }

    void put(Index slot, Index variant) {
        assert(room(slot) > 0);
        data[Members]++;
        if (is_single(slot))
            set_bit(settled_at, slot);
        else if (capacity(slot) != UNBOUNDED)
            data[used_at(slot)]++;
        for (Index clause : rule.slots[slot].variants[variant].marks) set_bit(marked_at, clause);
    }

    // The state after a member has been written. Counts stop where more would change nothing.
    ObjectState after(Index slot, Index variant) const {
        ObjectState next = *this;
        if (rule.ordered)
            for (Index earlier = 0; earlier < std::min(slot, link.single_keys); earlier++)
                if (!settled(earlier)) next.leave_out(earlier);
        next.put(slot, variant);
        if (rule.most == UNBOUNDED) next.data[Members] = std::min(next.members(), rule.least);
        return next;
    }

    bool can_close() const {
        ObjectState closed = *this;
        for (Index slot = 0; slot < link.single_keys; slot++) {
            if (settled(slot)) continue;
            if (rule.slots[slot].required) return false;
            closed.leave_out(slot);
        }
        for (Index clause = 0; clause < rule.clauses; clause++)
            if (!closed.marked(clause)) return false;
        return members() >= rule.least;
    }

    const ObjectRule &rule;
    const Link &link;

  private:
    enum Field : Index { Members, UsedKeys, UsedKeysUnknown, FIELDS };
    static constexpr Index CELL_BITS = 32;

    static Index cells_for(Count bits) { return (bits + CELL_BITS - 1) / CELL_BITS; }
    bool is_single(Index slot) const { return slot < link.single_keys; }
    Count capacity(Index slot) const { return link.capacities[slot - link.single_keys]; }
    Index used_at(Index slot) const { return FIELDS + slot - link.single_keys; }
    bool bit(Index at, Index index) const { return (data[at + index / CELL_BITS] >> (index % CELL_BITS)) & 1; }
    void set_bit(Index at, Index index) { data[at + index / CELL_BITS] |= Cell(1) << (index % CELL_BITS); }

    const Index settled_at, marked_at;
    Cells data;
};

}  // namespace localgen

// How far an array has got.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <vector>

#include "parser/positions.hpp"

namespace localgen {

// One flat array of cells, so that it can be interned as it is: the fields, then a count for each tally.
class Positions::ArrayState {
  public:
    explicit ArrayState(const ArrayRule &array) : rule(array), data(FIELDS + rule.tallies.size()) {}

    const Cells &cells() const { return data; }
    void load(Span<Cell> stored) {
        assert(stored.size == data.size());
        std::copy(stored.begin(), stored.end(), data.begin());
    }

    Count items() const { return data[Items]; }
    // Whether the next item and all later ones have the same choices.
    bool in_tail() const { return items() + 1 >= rule.places.size(); }
    const std::vector<Variant> &choices() const { return in_tail() ? rule.places.back() : rule.places[items()]; }
    bool lacks(Index tally) const { return data[FIELDS + tally] < rule.tallies[tally].least; }
    bool can_close() const { return tallies_met() && items() >= rule.least; }

    bool tallies_met() const {
        for (Index tally = 0; tally < rule.tallies.size(); tally++)
            if (lacks(tally)) return false;
        return true;
    }

    // Says whether the bounds allow one more item of that variant; if not, the state is spoilt. Counts stop where more
    // would change nothing, so that long arrays come back to known states.
    bool add(const Variant &variant) {
        if (items() == rule.most) return false;
        if (rule.most != UNBOUNDED || items() < rule.least || !in_tail()) data[Items]++;
        for (Index tally : variant.marks) {
            const Count most = rule.tallies[tally].most;
            if (data[FIELDS + tally] == most) return false;
            if (most != UNBOUNDED || lacks(tally)) data[FIELDS + tally]++;
        }
        return true;
    }

    const ArrayRule &rule;

  private:
    enum Field : Index { Items, FIELDS };

    Cells data;
};

}  // namespace localgen

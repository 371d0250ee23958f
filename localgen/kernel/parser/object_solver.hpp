// The search for a cheapest way to finish an object: a small SAT problem, solved by branch and bound.
#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "parser/object_state.hpp"
#include "parser/positions.hpp"
#include "support/work.hpp"

namespace localgen {

// Branches on the clause with the fewest ways left. Whether a way exists is exact; once one is found, only
// `extra_branches` more go into a cheaper one. A solver serves one call of `solve`.
class Positions::ObjectSolver {
  public:
    static constexpr int ANY_WAY = 0, SHORT_WAY = 200;  // Values of `extra_branches`.

    ObjectSolver(Positions &positions, int extra_branches)
        : owner(positions), branches_left(extra_branches),
          overhead(plus(owner.length(owner.punctuation(Rule::Kind::Object, 0).comma), owner.length(owner.colon))) {}

    // The length of the members that are still needed, each with a comma, or NEVER.
    Size solve(const ObjectState &state) {
        search(state, 0);
        return best;
    }

  private:
    Size price(const ObjectState &state, Literal literal) const {
        if (literal.is_absence()) return 0;
        const Size value = owner.length(state.rule.slots[literal.slot].variants[literal.variant].value);
        return plus(plus(overhead, owner.length(state.link.keys[literal.slot])), value);
    }

    Size cheapest(const ObjectState &state, Index slot) const {
        Size result = NEVER;
        if (state.room(slot) == 0) return result;
        for (Index variant = 0; variant < state.rule.slots[slot].variants.size(); variant++)
            result = std::min(result, price(state, {slot, variant}));
        return result;
    }

    bool possible(const ObjectState &state, Literal literal) const {
        if (literal.is_absence()) return !state.settled(literal.slot) && !state.rule.slots[literal.slot].required;
        return state.room(literal.slot) > 0 && price(state, literal) != NEVER;
    }

    // The price of `missing` more members, of any kind.
    Size padding(const ObjectState &state, Size missing) const {
        std::vector<std::pair<Size, Count>> offers;
        for (Index slot = 0; slot < state.rule.slots.size(); slot++)
            if (!state.rule.slots[slot].required) offers.push_back({cheapest(state, slot), state.room(slot)});
        std::sort(offers.begin(), offers.end());
        Size total = 0;
        for (const auto &[each, room] : offers) {
            const Size taken = std::min<Size>(missing, room);
            total = plus(total, times(each, taken));
            missing -= taken;
        }
        return missing == 0 ? total : NEVER;
    }

    // The open clause with the fewest ways left, or none. Keys that nothing asks for are left out, which satisfies
    // some clauses by default, unless members are lacking.
    Index tightest_clause(const ObjectState &state, bool short_of_members) const {
        Index tightest = none<Index>;
        Count fewest = UNBOUNDED;
        for (Index clause = 0; clause < state.rule.clauses; clause++) {
            if (state.marked(clause)) continue;
            Count ways = 0;
            bool by_default = false;
            for (Literal literal : state.link.clauses[clause]) {
                if (!possible(state, literal)) continue;
                ways++;
                by_default |= literal.is_absence();
            }
            if (ways < fewest && (short_of_members || !by_default)) {
                tightest = clause;
                fewest = ways;
            }
        }
        return tightest;
    }

    void search(const ObjectState &state, Size spent) {
        if (best != NEVER) {
            if (branches_left == 0) return;
            branches_left--;
        }
        const ObjectRule &rule = state.rule;
        spend(cost::OBJECT_SEARCH_STEP + rule.slots.size() / 4 + rule.clauses);

        Size bound = spent, members = state.members();
        for (Index slot = 0; slot < state.link.single_keys; slot++) {
            if (!rule.slots[slot].required || state.settled(slot)) continue;
            bound = plus(bound, cheapest(state, slot));
            members++;
        }
        if (std::max<Size>(members, rule.least) > rule.most) return;
        const bool short_of_members = members < rule.least;
        if (short_of_members) bound = plus(bound, padding(state, rule.least - members));
        if (bound >= best) return;

        const Index clause = tightest_clause(state, short_of_members);
        if (clause == none<Index>)
            best = bound;
        else
            branch(state, clause, spent);
    }

    // Tries each way to satisfy a clause, the cheapest first.
    void branch(const ObjectState &state, Index clause, Size spent) {
        std::vector<std::tuple<Size, Index, Index>> ways;
        for (Literal literal : state.link.clauses[clause])
            if (possible(state, literal)) ways.push_back({price(state, literal), literal.slot, literal.variant});
        std::sort(ways.begin(), ways.end());
        for (const auto &[way_price, slot, variant] : ways) {
            ObjectState next = state;
            if (variant == none<Index>)
                next.leave_out(slot);
            else
                next.put(slot, variant);
            const ProgressId id = tried.intern(next.cells());
            if (dead_ends.has(id)) continue;
            search(next, plus(spent, way_price));
            if (best == NEVER) dead_ends.insert(id);
        }
    }

    Positions &owner;
    int branches_left;
    const Size overhead;  // A member's comma and colon.
    Size best = NEVER;
    Interner<ProgressId, Cell> tried;
    IdSet<ProgressId> dead_ends;
};

}  // namespace localgen

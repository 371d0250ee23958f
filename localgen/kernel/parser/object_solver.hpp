// The search for a cheapest way to finish an object: a small SAT problem, solved by branch and bound.
#pragma once

#include <algorithm>
#include <functional>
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
        enter(state, 0, none<ProgressId>);
        while (!path.empty()) try_next_way();
        return best;
    }

  private:
    // A state on the path of the search, which can be as long as there are clauses.
    struct Branch {
        ObjectState state;
        Size spent;
        ProgressId id;
        std::vector<std::tuple<Size, Index, Index>> ways;  // Price, slot and variant of those left, the cheapest last.
    };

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
        spend_freely(offers.size());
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
            spend_freely(state.link.clauses[clause].size() / 2);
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

    // Gives the clause to branch on, or none if the state needs no more search.
    Index judge(const ObjectState &state, Size spent) {
        if (best != NEVER) {
            if (branches_left == 0) return none<Index>;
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
        if (std::max<Size>(members, rule.least) > rule.most) return none<Index>;
        const bool short_of_members = members < rule.least;
        if (short_of_members) bound = plus(bound, padding(state, rule.least - members));
        if (bound >= best) return none<Index>;

        const Index clause = tightest_clause(state, short_of_members);
        if (clause == none<Index>) best = bound;
        return clause;
    }

    void enter(const ObjectState &state, Size spent, ProgressId id) {
        const Index clause = judge(state, spent);
        if (clause == none<Index>) return leave(id);
        Branch branch{state, spent, id, {}};
        for (Literal literal : state.link.clauses[clause])
            if (possible(state, literal)) branch.ways.push_back({price(state, literal), literal.slot, literal.variant});
        std::sort(branch.ways.begin(), branch.ways.end(), std::greater<>());
        path.push_back(std::move(branch));
    }

    void leave(ProgressId id) {
        if (best == NEVER && id != none<ProgressId>) dead_ends.insert(id);
    }

    void try_next_way() {
        Branch &branch = path.back();
        if (branch.ways.empty()) {
            leave(branch.id);
            return path.pop_back();
        }
        const auto [way_price, slot, variant] = branch.ways.back();
        branch.ways.pop_back();
        ObjectState next = branch.state;
        if (variant == none<Index>)
            next.leave_out(slot);
        else
            next.put(slot, variant);
        spend_freely(2 + next.cells().size() / 8);
        const ProgressId id = tried.intern(next.cells());
        if (!dead_ends.has(id)) enter(next, plus(branch.spent, way_price), id);
    }

    Positions &owner;
    int branches_left;
    const Size overhead;  // A member's comma and colon.
    Size best = NEVER;
    std::vector<Branch> path;
    Interner<ProgressId, Cell> tried;
    IdSet<ProgressId> dead_ends;
};

}  // namespace localgen

// The search for a way to finish the items under way without repeating one.
//
// It goes depth first, byte by byte, and stops at the first new feature. It can therefore fail only along values that
// the text already has, and its work is bounded by those, not by the size of the schema's domain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sets/fingerprints.hpp"
#include "sets/set_parser.hpp"
#include "support/lengths.hpp"

namespace localgen {

// It serves cursors that all continue the text of one `origin`. `text` is always the cursor's own, and is restored.
class WayOut {
  public:
    // Seen values only grow in number, so a search that has failed would fail again. `dead_ends` carries those from
    // step to step; it changes no answer.
    WayOut(SetParser &parser, const Cursor &origin, FingerprintSet &dead_ends)
        : sets(parser), real_items(origin.seen.earlier_items()), lasting(dead_ends) {}

    bool exists(const Cursor &cursor, std::string &text);
    bool is_known_dead_end(const Cursor &cursor) const;
    // The bytes of a shortest way to where nothing can repeat.
    std::optional<std::string> shortest(const Cursor &cursor, std::string &text);

  private:
    struct Step;

    // The last way that `shortest` found in a long array. The next starts from it, and need not rule out all before it.
    struct Precedent {
        Size detour = 0;  // By how much it was longer than the parser's own way.
        std::string bytes;
    };

    std::optional<std::string> search(const Cursor &start, std::string &text, Size detour, std::string_view first);
    Step step_at(Cursor cursor, Size detour, std::optional<uint8_t> first);
    std::optional<uint8_t> next_byte(Step &step);
    void give_up(const Step &step);

    SetParser &sets;
    const Fingerprint real_items;
    FingerprintSet &lasting;
    std::unordered_map<Fingerprint, Size> failures;  // The longest detour that did not help. NEVER means any.
    Size least_lacking = NEVER;                      // By how much the last search's detour was too short.
    std::unordered_map<Size, Precedent> precedents;  // By array.
};

}  // namespace localgen

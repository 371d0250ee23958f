// Reads the JSON inside a set, an array of distinct items, byte by byte. It knows nothing of the grammar but which
// arrays are sets, and answers two questions in constant time: did that item repeat an earlier one, and could the item
// being written still do so? Copying it is cheap, and copies share what they have read.
//
// The second answer comes from *features*: things that a value shows however it is spelled and its keys are ordered,
// such as the start of a string under a certain path of keys. An item with a feature that no earlier text had cannot
// equal an earlier item, and nor can the items around it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "sets/fingerprints.hpp"
#include "sets/numbers.hpp"
#include "support/lengths.hpp"
#include "support/unicode.hpp"

namespace localgen {

class SeenValues {
  public:
    // The array being written is a set. Reading starts with the first such call, and stops where that array closes.
    void enter_set(bool as_doubles);
    // A number or literal is over only when the next byte has come. `text` ends with that byte, which is not taken yet.
    // Both say whether an item has just turned out to be a repeat.
    bool end_word(std::string_view text);
    bool take(uint8_t byte);
    // Moves recent additions to the shared set, so that each trial made from this state need not.
    void consolidate();

    // False only if no item being written can end as a repeat.
    bool may_repeat() const { return last_news < frame.needs_news_from; }
    bool in_string() const { return scalar.kind == Kind::Key || scalar.kind == Kind::String; }
    bool in_word() const { return scalar.kind == Kind::Number || scalar.kind == Kind::Literal; }
    bool at_key_start() const { return scalar.kind == Kind::Key && scalar.length == 0; }
    // Of the number being written, where rounding could make its later digits count for nothing. Else 0.
    Count digits_at_risk() const { return rounds && !scalar.mantissa.ended ? scalar.mantissa.digits : 0; }
    bool in_fraction() const { return scalar.mantissa.pointed && !scalar.mantissa.ended; }
    bool past_a_double() const { return scalar.mantissa.pointed && digits_at_risk() >= Mantissa::DECIDING_DIGITS; }

    // These three mean something while `may_repeat`. They are about the outermost item that may.
    // Which set it is in, and what has been written of it, whatever the spelling.
    Fingerprint item_so_far() const;
    // The items before it.
    Fingerprint earlier_items() const { return earlier; }
    // The innermost array: where it began, and its finished items.
    Size array_id() const { return frame.opened; }
    Size array_size() const { return frame.items; }

  private:
    enum class Kind : uint8_t { None, Key, String, Number, Literal };
    enum class Escape : uint8_t { None, Backslash, Hex };

    struct Scalar {
        Kind kind = Kind::None;
        Escape escape = Escape::None;
        uint8_t hex_digits = 0;
        Char unit = 0, high_surrogate = 0;
        Size length = 0;        // In bytes, as written.
        Fingerprint print = 0;  // Of a string's characters, or of the others' bytes.
        Mantissa mantissa;
    };

    struct Outer;

    // An open array or object. Times count the bytes read.
    struct Frame {
        bool is_object = false, is_set = false, has_key = false;
        Size opened = 0, items = 0;
        Size needs_news_from = 0;  // The time from which a new feature would clear all open items.
        Fingerprint path = 0;      // The keys and brackets that lead here, with no indexes.
        Fingerprint key = 0;       // Of the member being written.
        Fingerprint context = 0;   // What stands before the value being written, for `item_so_far`.
        Identity contents{};       // An object's is a sum, so that order makes no difference.
        std::shared_ptr<Outer> outer;
    };

    struct Outer {
        Frame frame;
        ~Outer();
    };

    Fingerprint value_path() const { return extended(frame.path, frame.key); }
    bool has(Fingerprint print) const;
    bool add(Fingerprint print);
    bool add(Fingerprint scope, Identity value);
    void show(Fingerprint feature);
    void open(uint8_t bracket);
    bool close();
    void start_item();
    bool finish_value(Identity value);
    void take_in_word(uint8_t byte);
    void add_digit_features();
    Fingerprint digit_feature(uint64_t digits, bool complete) const;
    bool take_in_string(uint8_t byte);
    void take_escaped(uint8_t byte);
    void add_to_string(uint8_t byte);

    bool reading = false, rounds = false;
    Size time = 0, last_news = 0;
    Fingerprint earlier = 0;
    Scalar scalar;
    Frame frame;
    // Features, and each set's items. Most trials add too few to get past `recent`, and so copy no node.
    FingerprintSet known;
    std::array<Fingerprint, 12> recent{};
    size_t recent_count = 0;
};

}  // namespace localgen

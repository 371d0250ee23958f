// The multiples of a number within bounds, as numerals. Arithmetic tells how a prefix can go on, so unlike
// `multiple` this needs no state for each remainder; but it cannot be negated, and holds only 19 digits.
#include <algorithm>
#include <cassert>

#include "regex/terms.hpp"

namespace localgen {
namespace {

constexpr Count MOST_DIGITS = 19;

// Whether `digits` and `free` more digits can make a multiple within the bounds.
bool reaches(const StrideNode &node, Size digits, Count free) {
    Size from = digits, to = digits;
    for (; free > 0; free--) {
        if (from > node.high / 10) return false;
        from *= 10;
        to = to > node.high / 10 ? node.high : to * 10 + 9;
    }
    const Size last_multiple = std::min(to, node.high) / node.step * node.step;
    return last_multiple >= std::max(from, node.low);
}

// The fewest characters that finish a numeral whose whole part starts with `digits`. No digit follows a leading 0.
Size shortest_whole(const StrideNode &node, Size digits) {
    const Count most = digits == 0 ? 0 : MOST_DIGITS;
    const Count point = node.decimals > 0 ? 1 : 0;
    for (Count more = 0; more <= most; more++)
        if (reaches(node, digits, more + node.decimals)) return more + point + node.decimals;
    return NEVER;
}

}  // namespace

Term Terms::stride(Size step, Size low, Size high, Count decimals) {
    assert(step > 0);
    return make(StrideNode{step, low, high, 0, decimals, StrideNode::First});
}

Size Terms::stride_length(const StrideNode &node) {
    if (node.phase == StrideNode::Fraction) return reaches(node, node.digits, node.decimals) ? node.decimals : NEVER;
    if (node.phase == StrideNode::Whole) return shortest_whole(node, node.digits);
    Size length = NEVER;
    for (Size digit = 0; digit < 10; digit++) length = std::min(length, plus(shortest_whole(node, digit), 1));
    return length;
}

Edges Terms::derive_stride(const StrideNode &node) {
    Edges result;
    const auto add = [&](Char c, const StrideNode &target) {
        if (stride_length(target) != NEVER) result.push_back({c, c, make(target)});
    };
    if (node.phase == StrideNode::Whole && node.decimals > 0) {
        StrideNode target = node;
        target.phase = StrideNode::Fraction;
        add('.', target);
    }
    const bool in_fraction = node.phase == StrideNode::Fraction;
    const bool after_leading_zero = node.phase == StrideNode::Whole && node.digits == 0;
    if ((in_fraction && node.decimals == 0) || after_leading_zero || node.digits > node.high / 10) return result;
    for (Char digit = 0; digit < 10; digit++) {
        StrideNode target = node;
        target.digits = node.digits * 10 + digit;
        if (in_fraction)
            target.decimals--;
        else
            target.phase = StrideNode::Whole;
        add('0' + digit, target);
    }
    return result;
}

}  // namespace localgen

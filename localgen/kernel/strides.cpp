// The multiples of a number within bounds, as numerals. Arithmetic tells how a prefix can go on, so unlike
// `multiple` this needs no state for each remainder; but it cannot be negated, and holds only 19 digits.
#include "terms.hpp"

namespace localgen {
namespace {

// A node is: step, low, high, digits so far (two words each), decimals still to come, phase.
enum Phase : Id { First, Whole, Fraction };

Size wide(Span node, Id field) { return Size(node[2 * field]) << 32 | node[2 * field + 1]; }

// Whether `free` more digits can make a multiple within the bounds.
bool reaches(Span node, Size digits, Id free) {
    const Size step = wide(node, 0), high = wide(node, 2);
    Size from = digits, to = digits;
    for (; free > 0; free--) {
        if (from > high / 10) return false;
        from *= 10;
        to = to > high / 10 ? high : to * 10 + 9;
    }
    return std::min(to, high) / step * step >= std::max(from, wide(node, 1));
}

Size shortest_whole(Span node, Size digits) {
    const Id decimals = node[8];
    for (Id more = 0; more <= (digits ? 19 : 0); more++)
        if (reaches(node, digits, more + decimals)) return more + decimals + (decimals > 0);
    return NEVER;
}

}  // namespace

Term Terms::stride(Size step, Size low, Size high, Id decimals) {
    return make(
        {Stride, Id(step >> 32), Id(step), Id(low >> 32), Id(low), Id(high >> 32), Id(high), 0, 0, decimals, First});
}

Size Terms::stride_length(Span node) {
    if (node[9] == Fraction) return reaches(node, wide(node, 3), node[8]) ? node[8] : NEVER;
    if (node[9] == Whole) return shortest_whole(node, wide(node, 3));
    Size length = NEVER;
    for (Size digit = 0; digit < 10; digit++) length = std::min(length, plus(shortest_whole(node, digit), 1));
    return length;
}

Edges Terms::derive_stride(Span node) {
    const Size digits = wide(node, 3);
    const Id decimals = node[8], phase = node[9];
    Edges result;
    const auto add = [&](Id c, Size more_digits, Id left, Id next) {
        Ids target{Stride,          node[0], node[1], node[2], node[3], node[4], node[5], Id(more_digits >> 32),
                   Id(more_digits), left,    next};
        if (stride_length(Span{target.data(), Id(target.size())}.from(1)) != NEVER)
            result.push_back({c, c, make(target.data(), target.size())});
    };
    if (phase == Whole && decimals) add('.', digits, decimals, Fraction);
    const bool ended = phase == Fraction ? decimals == 0 : phase == Whole && digits == 0;
    for (Id digit = 0; digit < 10 && !ended && digits <= wide(node, 2) / 10; digit++)
        add('0' + digit, digits * 10 + digit, decimals - (phase == Fraction), phase == Fraction ? Fraction : Whole);
    return result;
}

}  // namespace localgen

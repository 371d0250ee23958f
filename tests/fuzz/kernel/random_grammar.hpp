// Reads a fuzzer's bytes as a grammar that keeps the promises of parser/grammar.hpp.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "parser/grammar.hpp"

namespace localgen {

class RandomGrammar {
  public:
    static constexpr RuleId ROOT{0};

    explicit RandomGrammar(FuzzedDataProvider &bytes) : input(bytes) {
        const bool is_json = flip();
        rules = 1 + below(7);
        grammar->rules.push_back(with_parts(Rule::Kind::Sequence, {RuleId(1)}));
        if (is_json) choose_layout();
        for (Count i = 0; i < rules; i++) grammar->rules.push_back(is_json ? json_rule() : plain_rule());
    }

    const std::shared_ptr<Grammar> grammar = std::make_shared<Grammar>(Grammar{std::make_shared<Terms>(), {}, {}});

  private:
    using Texts = std::vector<std::u32string_view>;

    Count below(size_t end) { return input.ConsumeIntegralInRange<Count>(0, Count(end - 1)); }
    bool flip() { return input.ConsumeBool(); }
    template <class T> T one_of(const std::vector<T> &options) { return options[below(options.size())]; }
    Count least() { return one_of<Count>({0, 0, 0, 1, 1, 2, 3, 13, 20}); }
    Count most() { return one_of<Count>({UNBOUNDED, UNBOUNDED, 0, 1, 2, 3, 5, 14, 40, UNBOUNDED - 1}); }
    RuleId any_rule() { return RuleId(1 + below(rules)); }

    Term words(const Texts &texts) {
        std::vector<Chars> all;
        for (std::u32string_view text : texts) all.emplace_back(text.begin(), text.end());
        return terms.words(all);
    }
    Term some_words(Texts texts) {
        texts.erase(std::remove_if(texts.begin(), texts.end(), [&](auto) { return flip(); }), texts.end());
        return words(texts);
    }
    Term optional(Term part) { return terms.repeat(part, 0, 1); }
    Term characters() {
        return terms.chars(one_of<CharSet>({{{'a', 'a'}},
                                            {{'b', 'b'}},
                                            {{'a', 'c'}},
                                            {{'0', '9'}},
                                            {{'\n', '\n'}, {'"', '"'}, {'\\', '\\'}},
                                            {{0xE9, 0xE9}},
                                            {{0x80, 0xD7FF}},
                                            {{0x1F980, 0x1F980}},
                                            EVERY_CHAR}));
    }

    Term sealed(int depth = 4) { return terms.seal(term(depth)); }
    Term term(int depth) {
        switch (below(depth == 0 ? 3 : 11)) {
        case 0: return characters();
        case 1: return some_words({U"", U"a", U"ab", U"abab", U"b", U"é", U"a\"", U"🦀"});
        case 2: return Terms::ANY_TEXT;
        case 3: return terms.either({term(depth - 1), term(depth - 1)});
        case 4: return terms.both({sealed(depth - 1), sealed(depth - 1)});
        case 5: return terms.complement(sealed(depth - 1));
        case 6: return terms.sized(sealed(depth - 1), least(), most());
        case 7: return terms.lookahead(term(depth - 1), flip());
        case 8: {
            const Term body = term(depth - 1);
            return terms.repeat(terms.is_sealed(body) ? body : terms.concat(body, characters()), least(), most());
        }
        default: return terms.concat(term(depth - 1), term(depth - 1));
        }
    }

    Term numerals() {
        const auto digits = [&](Count from, Count to) { return terms.repeat(terms.chars({{'0', '9'}}), from, to); };
        const Term whole = terms.either({words({U"0"}), terms.concat(terms.chars({{'1', '9'}}), digits(0, below(19)))});
        switch (below(4)) {
        case 0: return some_words({U"0", U"-0", U"1", U"1.0", U"12", U"1e1", U"10", U"0.5", U"true", U"null"});
        case 1: return terms.both({whole, terms.multiple(1 + below(30))});
        case 2: return terms.stride(1 + below(200), below(200), below(60'000), below(3));
        default:
            const Term fraction = optional(terms.concat(words({U"."}), digits(1, below(20))));
            const Term exponent = optional(terms.concat(some_words({U"e", U"E", U"e-"}), digits(1, 1)));
            return terms.concat(optional(words({U"-"})), terms.concat(whole, terms.concat(fraction, exponent)));
        }
    }

    static Rule with_parts(Rule::Kind kind, std::vector<RuleId> parts) {
        Rule rule;
        rule.kind = kind;
        rule.parts = std::move(parts);
        return rule;
    }
    Rule with_any_parts(Rule::Kind kind) {
        std::vector<RuleId> parts(below(4));
        for (RuleId &part : parts) part = any_rule();
        return with_parts(kind, std::move(parts));
    }
    static Rule text(Term texts, Spelling spelling) {
        Rule rule = with_parts(Rule::Kind::Text, {});
        rule.term = texts;
        rule.spelling = spelling;
        return rule;
    }
    Spelling string_spelling() { return one_of<Spelling>({Spelling::Canonical, Spelling::Portable, Spelling::Free}); }

    Rule plain_rule() {
        switch (below(5)) {
        case 0: return text(sealed(), Spelling::Raw);
        case 1: return with_any_parts(Rule::Kind::Sequence);
        case 2: return with_any_parts(Rule::Kind::Choice);
        case 3: return with_parts(Rule::Kind::Token, {});
        default:
            Rule rule = with_parts(Rule::Kind::Repeat, {any_rule()});
            rule.least = least();
            rule.most = most();
            return rule;
        }
    }

    Rule json_rule() {
        switch (below(6)) {
        case 0: return text(sealed(), string_spelling());
        case 1: return text(numerals(), Spelling::Raw);
        case 2: return with_any_parts(Rule::Kind::Choice);
        case 3: return object();
        case 4: return array();
        default: return set();
        }
    }

    std::vector<Index> marks(size_t kinds) {
        std::vector<Index> chosen;
        for (Index mark = 0; mark < kinds; mark++)
            if (flip()) chosen.push_back(mark);
        return chosen;
    }
    std::vector<Variant> variants(size_t kinds_of_mark) {
        std::vector<Variant> result(1 + below(2));
        for (Variant &variant : result) variant = {any_rule(), marks(kinds_of_mark)};
        return result;
    }

    Rule object() {
        Rule rule = with_parts(Rule::Kind::Object, {});
        ObjectRule &object = rule.object = {{}, least(), most(), below(3), flip()};
        const Spelling spelling = string_spelling();
        Texts names{U"a", U"ab", U"é", U""};
        names.resize(below(names.size() + 1));
        for (std::u32string_view name : names) {
            const bool required = flip(), spare = !required && flip();
            object.slots.push_back(
                {words({name}), spelling, false, required, spare, variants(object.clauses), marks(object.clauses)});
        }
        Term left = terms.complement(words(names));
        for (Count classes = below(3); classes > 0; classes--) {
            const Term keys = sealed(2);
            object.slots.push_back(
                {terms.both({keys, left}), spelling, true, false, flip(), variants(object.clauses), {}});
            left = terms.both({left, terms.complement(keys)});
        }
        return rule;
    }

    Rule array() {
        Rule rule = with_parts(Rule::Kind::Array, {});
        ArrayRule &array = rule.array = {{}, least(), most(), {}};
        for (Count tallies = below(3); tallies > 0; tallies--) {
            const Count from = below(3);
            array.tallies.push_back({from, std::max(from, most())});
        }
        for (Count places = 1 + below(3); places > 0; places--) array.places.push_back(variants(array.tallies.size()));
        return rule;
    }

    // Only sets that no earlier items can keep from closing. The kernel itself counts the values of a string.
    Rule set() {
        Rule rule = with_parts(Rule::Kind::Array, {});
        ArrayRule &set = rule.array = {{}, below(2), most(), {}, true, as_doubles};
        for (Count places = 1 + below(2); places > 0; places--) set.places.push_back(variants(0));
        const RuleId item = set.places.front().front().value;
        const bool is_uniform = set.places.size() == 1 && set.places.front().size() == 1;
        if (is_uniform && grammar->rules.has(item) && grammar->rules[item].spelling != Spelling::Raw)
            set.least = least();
        return rule;
    }

    void choose_layout() {
        const Term none = Terms::EMPTY_TEXT, gap = terms.repeat(words({U" ", U"\n"}), 0, 3);
        const auto spaced = [&](std::u32string_view sign) {
            return terms.concat(gap, terms.concat(words({sign}), gap));
        };
        grammar->layout = one_of<Layout>({{none, words({U","}), words({U":"}), none, none, 0},
                                          {none, words({U", "}), words({U": "}), none, none, 0},
                                          {words({U"\n"}), words({U",\n"}), words({U": "}), words({U"\n"}), none, 2},
                                          {gap, spaced(U","), spaced(U":"), gap, gap, 0}});
        as_doubles = flip();
    }

    FuzzedDataProvider &input;
    Terms &terms = *grammar->terms;
    Count rules = 0;
    bool as_doubles = false;
};

}  // namespace localgen

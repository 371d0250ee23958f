// Ids, and the tables that they index.
//
// Each kind of id is an `enum class` over uint32_t with no enumerators: it costs what a number costs, but the compiler
// refuses one kind where another is wanted.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <type_traits>
#include <utility>
#include <vector>

namespace localgen {

using Index = uint32_t;  // A place in a plain vector.

// Stands for "no such id", or "no such index".
template <class Id> constexpr Id none = Id(0xFFFFFFFF);

template <class Id> constexpr uint32_t raw(Id id) {
    static_assert(std::is_enum_v<Id>);
    return uint32_t(id);
}

// The ids from `first` up to but not including `last`, for a range-based loop.
template <class Id> struct IdRange {
    struct Iterator {
        uint32_t number;
        Id operator*() const { return Id(number); }
        void operator++() { number++; }
        bool operator!=(Iterator other) const { return number != other.number; }
    };

    Id first, last;

    Iterator begin() const { return {raw(first)}; }
    Iterator end() const { return {raw(last)}; }
};

template <class Id, class Storage> class BasicTable {
  public:
    BasicTable() = default;
    explicit BasicTable(Storage initial) : values(std::move(initial)) {}

    decltype(auto) operator[](Id id) {
        assert(has(id));
        return values[raw(id)];
    }
    decltype(auto) operator[](Id id) const {
        assert(has(id));
        return values[raw(id)];
    }
    bool has(Id id) const { return raw(id) < values.size(); }
    size_t size() const { return values.size(); }
    Id next_id() const { return Id(values.size()); }
    IdRange<Id> ids() const { return {Id(0), next_id()}; }

    void push_back(typename Storage::value_type value) { values.push_back(std::move(value)); }
    void reserve(size_t size) { values.reserve(size); }
    void resize(size_t size) { values.resize(size); }
    void clear() { values.clear(); }

    auto data() const { return values.data(); }
    auto begin() { return values.begin(); }
    auto end() { return values.end(); }

  private:
    Storage values;
};

// Growing this table moves its values: hold no reference to one across an append.
template <class Id, class T> using Table = BasicTable<Id, std::vector<T>>;

// References to this table's values survive appends, because it is a deque. The lazily built automata depend on that:
// they hold one state while they add its successors.
template <class Id, class T> using StableTable = BasicTable<Id, std::deque<T>>;

template <class T> void sort_unique(std::vector<T> &values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace localgen

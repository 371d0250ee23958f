// Hashes of 64 bits that stand for values, and a set of them that is cheap to copy.
//
// Equal values always have equal fingerprints, so a collision could refuse an item but never let a repeat through.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "support/disposal.hpp"

namespace localgen {

using Fingerprint = uint64_t;

// One round of SplitMix64.
inline Fingerprint scramble(uint64_t value) {
    value += 0x9E3779B97F4A7C15;
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
    return value ^ (value >> 31);
}

// The fingerprint of a sequence with one more element.
inline Fingerprint extended(Fingerprint sequence, uint64_t element) { return scramble(scramble(sequence) ^ element); }

// A persistent hash trie: copies share their nodes, and an insertion copies only the shared ones on its own path.
class FingerprintSet {
  public:
    FingerprintSet() = default;
    FingerprintSet(const FingerprintSet &) = default;
    FingerprintSet(FingerprintSet &&) = default;
    FingerprintSet &operator=(FingerprintSet other) noexcept {
        root.swap(other.root);
        std::swap(count, other.count);
        return *this;
    }
    ~FingerprintSet() {
        if (count <= QUICKLY_FREED || !root || !shares_nothing(root, LEVELS_SEEN)) return;
        Remains remains{std::move(root), count};
        dispose(remains);
    }

    bool has(Fingerprint print) const {
        const Node *node = root.get();
        for (uint64_t rest = print; node && !node->children.empty(); rest /= FAN_OUT)
            node = node->children[rest % FAN_OUT].get();
        return node && std::find(node->prints.begin(), node->prints.end(), print) != node->prints.end();
    }

    // It must not be there yet.
    void insert(Fingerprint print) {
        Node *node = &owned(root);
        uint64_t place = 1;
        for (; !node->children.empty(); place *= FAN_OUT) node = &owned(node->children[print / place % FAN_OUT]);
        node->prints.push_back(print);
        count++;
        if (node->prints.size() <= LARGEST_LEAF) return;
        Node branch{{}, std::vector<std::shared_ptr<Node>>(FAN_OUT)};
        for (Fingerprint moved : node->prints) owned(branch.children[moved / place % FAN_OUT]).prints.push_back(moved);
        node->children.swap(branch.children);
        node->prints.swap(branch.prints);
    }

    size_t size() const { return count; }

  private:
    // A leaf that overflows has more members than its last digit has values, so the trie is at most 21 levels deep.
    static constexpr size_t FAN_OUT = 8, LARGEST_LEAF = 32;

    struct Node {
        std::vector<Fingerprint> prints;              // Of a leaf.
        std::vector<std::shared_ptr<Node>> children;  // Of a branch.
    };

    struct Remains {
        std::shared_ptr<Node> root;
        size_t count;
        size_t size() const { return count; }
    };

    // A recent copy still shares some node near the root.
    static constexpr int LEVELS_SEEN = 3;
    static bool shares_nothing(const std::shared_ptr<Node> &node, int levels) {
        if (node.use_count() > 1) return false;
        const auto is_own = [&](const std::shared_ptr<Node> &child) { return shares_nothing(child, levels - 1); };
        return !node || levels == 0 || std::all_of(node->children.begin(), node->children.end(), is_own);
    }

    static Node &owned(std::shared_ptr<Node> &node) {
        if (!node)
            node = std::make_shared<Node>();
        else if (node.use_count() > 1)
            node = std::make_shared<Node>(*node);
        return *node;
    }

    std::shared_ptr<Node> root;
    size_t count = 0;
};

}  // namespace localgen

// The callbacks that llama.cpp calls while it samples, computes and logs. They are native so that they cannot raise and
// never need the GIL. The kernel does not link against llama.cpp: the structs below mirror llama.h.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "python/boundary.hpp"

namespace localgen::python {
namespace {

// llama_token_data
struct Candidate {
    int32_t id;
    float logit;
    float probability;
};

// llama_token_data_array
struct Candidates {
    Candidate *data;
    size_t size;
    int64_t selected;
    bool sorted;
};

// llama_sampler
struct LlamaSampler {
    const void *methods;
    void *context;
};

using Apply = void (*)(LlamaSampler *, Candidates *);

// llama_sampler_i, with room to spare for the optional methods, which stay null.
struct SamplerMethods {
    void *name, *accept;
    Apply apply;
    void *optional[16];
};

using Logits = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Mask = nb::ndarray<const uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr float LOWEST_LOGIT = -std::numeric_limits<float>::infinity();
// Gumbel noise made from 32 random bits never exceeds this.
constexpr double LARGEST_NOISE = 22.9;

uint32_t mask_bit_at(const uint32_t *mask, size_t token) { return (mask[token / 32] >> (token % 32)) & 1; }

// The finalizer of SplitMix64.
uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
    return value ^ (value >> 31);
}

// The first and the last member of one sampler chain.
class ChainEnds {
  public:
    explicit ChainEnds(uint64_t seed) : seed_(mix(seed)) {}

    // Returns the token chosen and the model's favourite; -1 where there is none.
    std::pair<int32_t, int32_t> sample(uintptr_t apply, uintptr_t chain, Logits logits, Mask mask, uint64_t position) {
        const size_t size = logits.size();
        if (mask.size() != (size + 31) / 32) throw std::invalid_argument("the mask does not match the logits");
        // Chains are many and threads few, and a row of candidates takes megabytes.
        static thread_local std::vector<Candidate> storage;
        storage.resize(size);
        Candidate *data = storage.data();
        const float *row = logits.data();
        const uint32_t *words = mask.data();
        int32_t favourite = -1;
        float best = LOWEST_LOGIT;
        uint32_t any_allowed = 0;
        bool broken = false;
        for (size_t token = 0; token < size; ++token) {
            data[token] = {static_cast<int32_t>(token), row[token], 0};
            any_allowed |= mask_bit_at(words, token);
            broken |= std::isnan(row[token]);
            if (row[token] > best) {
                best = row[token];
                favourite = static_cast<int32_t>(token);
            }
        }
        if (broken || std::isinf(best)) return {-1, -1};
        if (!any_allowed) return {-1, favourite};  // llama.cpp aborts on an empty array.
        mask_ = words;
        key_ = mix(seed_ + position);
        Candidates candidates{data, size, -1, false};
        reinterpret_cast<Apply>(apply)(reinterpret_cast<LlamaSampler *>(chain), &candidates);
        return {candidates.selected < 0 ? -1 : candidates.data[candidates.selected].id, favourite};
    }

    static void keep_allowed(LlamaSampler *sampler, Candidates *candidates) noexcept {
        const uint32_t *mask = static_cast<ChainEnds *>(sampler->context)->mask_;
        size_t kept = 0;
        for (size_t index = 0; index < candidates->size; ++index) {
            const Candidate candidate = candidates->data[index];
            candidates->data[kept] = candidate;
            kept += mask_bit_at(mask, candidate.id);  // No branch: masks are too irregular to predict.
        }
        candidates->size = kept;
    }

    // The Gumbel-max trick, with noise keyed by seed, position and token. Unlike a walk along the cumulative
    // distribution, the choice depends neither on the order of the candidates nor on small changes to the losers.
    static void draw(LlamaSampler *sampler, Candidates *candidates) noexcept {
        const uint64_t key = static_cast<ChainEnds *>(sampler->context)->key_;
        double best = LOWEST_LOGIT;
        for (size_t index = 0; index < candidates->size; ++index) {
            const Candidate &candidate = candidates->data[index];
            if (candidate.logit + LARGEST_NOISE < best) continue;
            const uint64_t bits = mix(key + 0x9E3779B97F4A7C15 * static_cast<uint64_t>(candidate.id)) >> 32;
            const double score = candidate.logit - std::log(-std::log((static_cast<double>(bits) + 0.5) * 0x1p-32));
            if (score > best || candidates->selected < 0) {
                best = score;
                candidates->selected = static_cast<int64_t>(index);
            }
        }
    }

  private:
    uint64_t seed_;
    uint64_t key_ = 0;
    const uint32_t *mask_ = nullptr;
};

const SamplerMethods MASK_METHODS{nullptr, nullptr, ChainEnds::keep_allowed, {}};
const SamplerMethods DRAW_METHODS{nullptr, nullptr, ChainEnds::draw, {}};

// llama.cpp polls its abort callback at every node of the graph, far too often for Python.
struct AbortFlag {
    std::atomic<bool> raised{false};

    static bool poll(void *flag) noexcept { return static_cast<AbortFlag *>(flag)->raised.load(); }
};

// A load logs hundreds of lines, and for each a Python callback would wait for the GIL. This one passes on only
// warnings and errors, to the callback that it is given as its context.
void log_warnings(int level, const char *text, void *forward) noexcept {
    constexpr int WARNING = 3, CONTINUED = 5;  // Values of ggml_log_level.
    static thread_local int line_level = 0;
    if (level != CONTINUED) line_level = level;
    if (line_level >= WARNING) reinterpret_cast<void (*)(int, const char *, void *)>(forward)(level, text, nullptr);
}

template <typename T> uintptr_t address_of(T *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

void bind_sampler(nb::module_ &module) {
    nb::class_<ChainEnds>(module, "ChainEnds")
        .def(nb::init<uint64_t>())
        .def("sample", &ChainEnds::sample)
        .def_prop_ro("address", [](ChainEnds &self) { return address_of(&self); })
        .def_prop_ro("mask_interface", [](ChainEnds &) { return address_of(&MASK_METHODS); })
        .def_prop_ro("draw_interface", [](ChainEnds &) { return address_of(&DRAW_METHODS); });

    // For each mirrored struct, its size and the offsets of its fields, which the runtime compares with llama.cpp's.
    nb::dict layouts;
    const auto record = [&layouts](const char *name, size_t size, std::initializer_list<size_t> offsets) {
        nb::list listed;
        for (const size_t offset : offsets) listed.append(offset);
        layouts[name] = nb::make_tuple(size, listed);
    };
    record("llama_token_data", sizeof(Candidate),
           {offsetof(Candidate, id), offsetof(Candidate, logit), offsetof(Candidate, probability)});
    record("llama_token_data_array", sizeof(Candidates),
           {offsetof(Candidates, data), offsetof(Candidates, size), offsetof(Candidates, selected),
            offsetof(Candidates, sorted)});
    record("llama_sampler", sizeof(LlamaSampler), {offsetof(LlamaSampler, methods), offsetof(LlamaSampler, context)});
    record("llama_sampler_i", sizeof(SamplerMethods),
           {offsetof(SamplerMethods, name), offsetof(SamplerMethods, accept), offsetof(SamplerMethods, apply)});
    module.attr("MIRRORED_LAYOUTS") = layouts;

    module.attr("LOG_WARNINGS") = address_of(&log_warnings);

    nb::class_<AbortFlag>(module, "AbortFlag")
        .def(nb::init<>())
        .def("set", [](AbortFlag &self, bool raised) { self.raised = raised; })
        .def_prop_ro("address", [](AbortFlag &self) { return address_of(&self); })
        .def_prop_ro("callback", [](AbortFlag &) { return address_of(&AbortFlag::poll); });
}

}  // namespace localgen::python

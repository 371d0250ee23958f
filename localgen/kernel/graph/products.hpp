// Takes matrix products and attention over from ggml, and shares them out among its threads. The arithmetic is in
// the routines.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "graph/routines.hpp"
#include "graph/tensor.hpp"

namespace localgen::graph {

// Their numbers change between releases of ggml.
struct Operations {
    int32_t product, attention, custom;
};

class Products {
  public:
    Products(const Routines &routines, Operations operations, int threads);
    Products(const Products &) = delete;  // Nodes hold its address.

    void begin_pass();
    // Before a node runs. llama.cpp may reuse a graph, so the node may have been taken over in an earlier pass.
    void visit(Tensor &node);

    int64_t multiplied = 0, attended = 0;  // Nodes of this pass.

  private:
    struct alignas(64) Counter {
        std::atomic<int64_t> value{0};
    };

    // What the threads share of one node. Attention uses only `owner` and `shares_taken`.
    struct Work {
        Products *owner;
        const Format *format;
        const Tensor *weights, *activations, *next_weights;
        bool has_records;  // From the product before, which had the same activations.
        Counter pieces_taken, pieces_done, shares_taken;
    };

    // A thread's scratch space for attention: the cells of the KV cache that one token sees.
    struct Sight {
        std::vector<int32_t> cells;
        std::vector<uint16_t> biases;
        std::vector<float> scores;

        int64_t read_mask(const Attention &node, int64_t token, int64_t stream);
    };

    const Format *format_for(const Tensor &node) const;
    bool can_attend(const Tensor &node) const;
    void take_product(Tensor &node, const Format &format);
    void take_attention(Tensor &node);
    Work &take(Tensor &node, decltype(CustomOperation::function) function);
    int64_t own_panels(const Tensor &weights, int threads) const;
    int64_t scratch_size(const Attention &node) const;
    void quantize(Work &work);

    static void multiply(Tensor *node, int thread, int threads, void *data);
    static void attend(Tensor *node, int thread, int threads, void *data);
    static void attend_fully(Tensor *node, int thread, int threads, void *data);

    const Routines &routines;
    Operations operations;
    std::deque<Work> works;
    Work *last_product = nullptr;
    std::vector<char> records;         // Activations, rounded to bytes.
    const Tensor *recorded = nullptr;  // The base of those in `records`, until a node may have written to it.
    std::vector<Sight> sights;         // One for each thread.
};

}  // namespace localgen::graph

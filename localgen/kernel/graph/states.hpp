// Copies the outputs of some layers out of a pass, and can end the pass after the last of them.
#pragma once

#include <string>
#include <vector>

#include "graph/tensor.hpp"

namespace localgen::graph {

struct StateReader {
    using Copy = void (*)(const Tensor *tensor, void *to, size_t offset, size_t size);  // ggml_backend_tensor_get

    Copy copy;
    std::vector<std::string> names;  // Of the nodes, in the order in which they run.
    float *states;                   // [names][tokens][width]
    int64_t tokens, width;
    bool ends_pass;
    size_t read = 0;

    bool wants(const Tensor &node) const { return read < names.size() && names[read] == node.name; }

    // Returns whether the pass goes on. A node of another shape is not counted as read.
    bool take(const Tensor &node) {
        if (node.type != TYPE_F32 || node.shape[0] != width || node.rows() != tokens || node.strides[1] != 4 * width ||
            !node.has_even_rows())
            return true;
        copy(&node, states + read * tokens * width, 0, sizeof(float) * tokens * width);
        return ++read < names.size() || !ends_pass;
    }
};

}  // namespace localgen::graph

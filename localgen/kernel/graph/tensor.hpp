// Mirrors of ggml's structs. The runtime compares them with the loaded library before it lets the hook see a graph.
#pragma once

#include <cstddef>
#include <cstdint>

namespace localgen::graph {

enum : int32_t { TYPE_F32 = 0, TYPE_F16 = 1, TYPE_I32 = 26, FLAG_COMPUTE = 16, ALL_THREADS = -1 };

// ggml_tensor
struct Tensor {
    int32_t type;
    void *buffer;
    int64_t shape[4];
    int64_t strides[4];  // In bytes.
    int32_t operation;
    int32_t parameters[16];
    int32_t flags;
    Tensor *sources[10];
    Tensor *viewed;
    size_t view_offset;
    char *data;
    char name[64];
    void *extra;  // Set where llama.cpp has rearranged the weights for code of its own.
    char padding[8];

    int64_t rows() const { return shape[1] * shape[2] * shape[3]; }

    // Whether one stride leads through all rows.
    bool has_even_rows() const {
        return (shape[2] == 1 || strides[2] == strides[1] * shape[1]) &&
               (shape[3] == 1 || strides[3] == strides[1] * shape[1] * shape[2]);
    }

    char *row(int64_t first, int64_t second, int64_t third) const {
        return data + first * strides[1] + second * strides[2] + third * strides[3];
    }
};

// ggml_custom_op_params. Every thread of a pass calls the function, and ggml lets none go on until all have returned.
struct CustomOperation {
    void (*function)(Tensor *node, int thread, int threads, void *data);
    int32_t tasks;
    void *data;
};

}  // namespace localgen::graph

// Mirrors of ggml's structs. The runtime compares them with the loaded library before it lets the hook see a graph.
#pragma once

#include <cstddef>
#include <cstdint>

namespace localgen::graph {

enum : int32_t { TYPE_F32 = 0, TYPE_F16 = 1, TYPE_I32 = 26, NO_OPERATION = 0, FLAG_COMPUTE = 16, ALL_THREADS = -1 };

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

    // The tensor that owns the memory.
    const Tensor *base() const { return viewed ? viewed : this; }

    // Whether one stride leads through all rows.
    bool has_even_rows() const {
        return (shape[2] == 1 || strides[2] == strides[1] * shape[1]) &&
               (shape[3] == 1 || strides[3] == strides[1] * shape[1] * shape[2]);
    }

    char *row(int64_t first, int64_t second, int64_t third) const {
        return data + first * strides[1] + second * strides[2] + third * strides[3];
    }
};

// The sources of a FLASH_ATTN_EXT node. Their axes are: the size of a head, tokens or cells, heads, and streams.
struct Attention {
    explicit Attention(const Tensor &node)
        : queries(*node.sources[0]), keys(*node.sources[1]), values(*node.sources[2]), mask(node.sources[3]),
          sinks(node.sources[4]), rows(node.sources[5]) {}

    const Tensor &queries, &keys, &values;
    const Tensor *mask, *sinks;
    const Tensor *rows;  // If there, the cell that each column of the mask stands for.

    int64_t cells() const { return rows ? rows->shape[0] : keys.shape[1]; }
    int64_t heads_per_key() const { return queries.shape[2] / keys.shape[2]; }
    int64_t cache_of(int64_t stream) const { return stream / (queries.shape[3] / keys.shape[3]); }
};

// ggml_custom_op_params. Every thread of a pass calls the function, and ggml lets none go on until all have returned.
struct CustomOperation {
    void (*function)(Tensor *node, int thread, int threads, void *data);
    int32_t tasks;
    void *data;
};

}  // namespace localgen::graph

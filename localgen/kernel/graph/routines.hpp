// The code that runtime/products/codegen/ writes for one instruction set. Strides are in bytes.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace localgen::graph {

constexpr int64_t TILE_COLUMNS = 32;
constexpr int64_t HEADS_AT_ONCE = 4;
constexpr int64_t CELLS_AT_ONCE = 4;  // The count that `attend` gets is a multiple of this.
constexpr int64_t HEAD_SIZE_STEP = 64, FULL_HEAD_SIZE_STEP = 8;

struct Format {
    int64_t type, block_columns, block_bytes, record_bytes;
    void (*quantize)(const char *activations, int64_t token_stride, int64_t columns, int64_t tokens, char *records,
                     int64_t tile_stride);
    void (*multiply)(const char *panel, int64_t row_bytes, const char *upcoming, const char *records, int64_t tokens,
                     char *results, int64_t result_stride);
};

struct Routines {
    int64_t panel_rows;
    void (*attend)(char *const *queries, char *const *results, float scale, const char *keys, int64_t key_stride,
                   int64_t key_size, const char *values, int64_t value_stride, int64_t value_size, const int32_t *cells,
                   const uint16_t *biases, int64_t count, float *scores);
    int64_t block_tokens, block_cells;
    void (*attend_fully)(const char *queries, int64_t query_stride, int64_t tokens, const char *keys,
                         int64_t key_stride, int64_t key_size, const char *values, int64_t value_stride,
                         int64_t value_size, char *results, int64_t result_stride, int64_t count, float scale,
                         float *scratch);
    Format formats[3];
};

// Those that were built and that this processor can run, by name, the fastest first.
std::vector<std::pair<std::string, const Routines *>> runnable_routines();

}  // namespace localgen::graph

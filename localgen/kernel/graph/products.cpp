#include "graph/products.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

namespace localgen::graph {
namespace {

constexpr int64_t PIECE_TOKENS = 8, PIECE_COLUMNS = 1024;  // What a thread quantizes at a time.
constexpr size_t CACHE_LINE = 64;
constexpr int SPINS = 4000;
constexpr uint16_t HIDDEN = 0xFC00;  // Minus infinity in 16 bits.
constexpr uint64_t FOUR_HIDDEN = HIDDEN * 0x0001000100010001u;
constexpr int64_t TILED_TOKENS = 64;  // From here on, ggml's own attention is quick.
// Attention's scale is its first parameter. It moves here, since a CustomOperation overwrites those before.
constexpr size_t SCALE = sizeof(CustomOperation) / sizeof(int32_t);

int64_t parts(int64_t size, int64_t part) { return (size + part - 1) / part; }

template <class Item> void grow(std::vector<Item> &items, int64_t size) {
    items.resize(std::max(items.size(), static_cast<size_t>(size)));
}

bool has_rows_of(const Tensor &tensor, int32_t type, int64_t bytes) {
    return tensor.type == type && tensor.strides[0] == bytes;
}

float scale_of(const Tensor &attention) {
    float scale;
    std::memcpy(&scale, &attention.parameters[SCALE], sizeof scale);
    return scale;
}

// Gives a thread its own run of items, and then single ones of the rest, so that a slow core holds nobody up.
class Shares {
  public:
    Shares(std::atomic<int64_t> &taken, int64_t own, int thread, int threads)
        : taken(taken), upcoming(own * thread), own_end(upcoming + own), first_shared(own * threads) {}

    static int64_t own(int64_t items, int threads) { return parts(items * 3 / 4 + 1, threads); }

    int64_t next() { return upcoming < own_end ? upcoming++ : first_shared + taken.fetch_add(1); }

  private:
    std::atomic<int64_t> &taken;
    int64_t upcoming, own_end, first_shared;
};

}  // namespace

Products::Products(const Routines &routines, Operations operations, int threads)
    : routines(routines), operations(operations), sights(threads) {}

void Products::begin_pass() {
    multiplied = attended = 0;
    last_product = nullptr, recorded = nullptr;
}

void Products::visit(Tensor &node) {
    // A pass may run its graph several times, as a recurrent model does for sequences of unequal lengths.
    if (node.base() == recorded) recorded = nullptr;
    if (!(node.flags & FLAG_COMPUTE) || !node.rows()) return;
    CustomOperation earlier{};
    if (node.operation == operations.custom) std::memcpy(&earlier, node.parameters, sizeof earlier);
    const bool has_hint = node.parameters[1] != 0;  // That the weights are a transform for which ggml has a shortcut.
    if (earlier.function == multiply || (node.operation == operations.product && !has_hint)) {
        if (const Format *format = format_for(node)) take_product(node, *format);
    } else if (earlier.function == attend || earlier.function == attend_fully ||
               (node.operation == operations.attention && can_attend(node))) {
        take_attention(node);
    }
}

const Format *Products::format_for(const Tensor &node) const {
    const Tensor &weights = *node.sources[0], &activations = *node.sources[1];
    const bool plain = !weights.extra && weights.rows() == weights.shape[1] && weights.rows() >= routines.panel_rows &&
                       has_rows_of(activations, TYPE_F32, 4) && activations.has_even_rows() &&
                       has_rows_of(node, TYPE_F32, 4) && node.has_even_rows();
    for (const Format &format : routines.formats) {
        const int64_t row_bytes = weights.shape[0] / format.block_columns * format.block_bytes;
        if (plain && weights.type == format.type && weights.strides[1] == row_bytes) return &format;
    }
    return nullptr;
}

bool Products::can_attend(const Tensor &node) const {
    const Attention attention(node);
    const auto &[queries, keys, values, mask, sinks, rows] = attention;
    const bool has_alibi_or_cap = node.parameters[1] || node.parameters[2];
    const bool none_share = attention.heads_per_key() == 1;
    const int64_t step = mask ? HEAD_SIZE_STEP : FULL_HEAD_SIZE_STEP;
    const bool sight_fits = mask ? has_rows_of(*mask, TYPE_F16, 2) && mask->shape[2] == 1 &&
                                       !(none_share && queries.shape[1] >= TILED_TOKENS)
                                 : !rows;
    return sight_fits && !sinks && !has_alibi_or_cap && (!rows || has_rows_of(*rows, TYPE_I32, 4)) &&
           has_rows_of(queries, TYPE_F32, 4) && has_rows_of(keys, TYPE_F16, 2) && has_rows_of(values, TYPE_F16, 2) &&
           has_rows_of(node, TYPE_F32, 4) && keys.shape[0] % step == 0 && values.shape[0] % step == 0 &&
           keys.shape[2] == values.shape[2] && keys.shape[3] == values.shape[3];
}

void Products::take_product(Tensor &node, const Format &format) {
    const Tensor *weights = node.sources[0], *activations = node.sources[1];
    grow(records, activations->rows() * (weights->shape[0] / TILE_COLUMNS) * format.record_bytes);
    Work &work = take(node, multiply);
    work.format = &format, work.weights = weights, work.activations = activations, work.next_weights = weights;
    const Tensor *base = activations->base();
    work.has_records = recorded == base && last_product->activations == activations && last_product->format == &format;
    recorded = base->operation == NO_OPERATION ? nullptr : base;  // An input changes without a visit.
    if (last_product) last_product->next_weights = weights;
    last_product = &work;
    ++multiplied;
}

void Products::take_attention(Tensor &node) {
    const Attention attention(node);
    const int64_t most = attention.cells() + CELLS_AT_ONCE;
    const int64_t scores = attention.mask ? most * HEADS_AT_ONCE : scratch_size(attention) + CACHE_LINE;
    for (Sight &sight : sights) grow(sight.cells, most), grow(sight.biases, most), grow(sight.scores, scores);
    if (node.operation == operations.attention) node.parameters[SCALE] = node.parameters[0];
    take(node, attention.mask ? attend : attend_fully);
    ++attended;
}

Products::Work &Products::take(Tensor &node, decltype(CustomOperation::function) function) {
    const auto index = static_cast<size_t>(multiplied + attended);
    Work &work = index < works.size() ? works[index] : works.emplace_back();
    work.owner = this;
    work.pieces_taken.value = work.pieces_done.value = work.shares_taken.value = 0;
    const CustomOperation custom{function, ALL_THREADS, &work};
    std::memcpy(node.parameters, &custom, sizeof custom);
    node.operation = operations.custom;
    return work;
}

int64_t Products::own_panels(const Tensor &weights, int threads) const {
    return Shares::own(parts(weights.shape[1], routines.panel_rows), threads);
}

int64_t Products::scratch_size(const Attention &node) const {
    const int64_t sizes = node.keys.shape[0] + node.values.shape[0];
    return sizes * (routines.block_tokens + routines.block_cells) + routines.block_tokens * routines.block_cells;
}

// Whichever threads come first do it, so none waits for one that has no core yet.
void Products::quantize(Work &work) {
    const Tensor &activations = *work.activations;
    const int64_t tokens = activations.rows(), columns = activations.shape[0], record = work.format->record_bytes;
    const int64_t across = parts(columns, PIECE_COLUMNS), pieces = across * parts(tokens, PIECE_TOKENS);
    for (int64_t piece; (piece = work.pieces_taken.value++) < pieces; ++work.pieces_done.value) {
        const int64_t token = piece / across * PIECE_TOKENS, column = piece % across * PIECE_COLUMNS;
        work.format->quantize(activations.row(token, 0, 0) + 4 * column, activations.strides[1],
                              std::min(PIECE_COLUMNS, columns - column), std::min(PIECE_TOKENS, tokens - token),
                              &records[(column / TILE_COLUMNS * tokens + token) * record], tokens * record);
    }
    for (int spins = 0; work.pieces_done.value < pieces;) spins < SPINS ? void(++spins) : std::this_thread::yield();
}

void Products::multiply(Tensor *node, int thread, int threads, void *data) {
    Work &work = *static_cast<Work *>(data);
    Products &self = *work.owner;
    if (!work.has_records) self.quantize(work);
    const Tensor &weights = *work.weights, &next_weights = *work.next_weights;
    const int64_t size = self.routines.panel_rows, panels = parts(weights.shape[1], size);
    // A last panel that would be short reaches back into the one before, and writes the same results again.
    const auto first_row = [size](const Tensor &of, int64_t panel) {
        return std::min(panel * size, of.shape[1] - size);
    };
    const char *afterwards =
        next_weights.row(first_row(next_weights, thread * self.own_panels(next_weights, threads)), 0, 0);
    Shares shares(work.shares_taken.value, self.own_panels(weights, threads), thread, threads);
    for (int64_t panel = shares.next(), next; panel < panels; panel = next) {
        next = shares.next();
        const int64_t row = first_row(weights, panel);
        const char *upcoming = next < panels ? weights.row(first_row(weights, next), 0, 0) : afterwards;
        work.format->multiply(weights.row(row, 0, 0), weights.strides[1], upcoming, self.records.data(),
                              work.activations->rows(), node->data + 4 * row, node->strides[1]);
    }
}

// Returns how many there are, with the hidden ones that make it a whole number of vectors.
int64_t Products::Sight::read_mask(const Attention &node, int64_t token, int64_t stream) {
    const Tensor &mask = *node.mask, *rows = node.rows;
    const auto *values = reinterpret_cast<const uint16_t *>(mask.row(token, 0, stream % mask.shape[3]));
    const auto *places = rows ? reinterpret_cast<const int32_t *>(rows->row(stream, 0, 0)) : nullptr;
    const int64_t size = node.cells();
    int64_t count = 0;
    for (int64_t start = 0; start < size; start += 4) {
        const int64_t end = std::min(start + 4, size);
        if (end - start == 4 && !std::memcmp(values + start, &FOUR_HIDDEN, sizeof FOUR_HIDDEN)) continue;
        for (int64_t column = start; column < end; ++column) {
            const int32_t cell = places ? places[column] : static_cast<int32_t>(column);
            cells[count] = cell, biases[count] = values[column];
            count += values[column] != HIDDEN && cell >= 0;
        }
    }
    for (; count % CELLS_AT_ONCE; ++count) cells[count] = cells[0], biases[count] = HIDDEN;
    return count;
}

void Products::attend(Tensor *node, int thread, int threads, void *data) {
    Work &work = *static_cast<Work *>(data);
    Sight &sight = work.owner->sights[thread];
    const Attention attention(*node);
    const Tensor &queries = attention.queries, &keys = attention.keys, &values = attention.values;
    const int64_t tokens = queries.shape[1], sharing = attention.heads_per_key();
    const int64_t per_key = parts(sharing, HEADS_AT_ONCE), per_token = per_key * keys.shape[2];
    const int64_t all = tokens * queries.shape[3], items = all * per_token;
    const float scale = scale_of(*node);
    // Later tokens see more, so tokens are dealt in turn. A few tokens are dealt by their heads.
    const int64_t deal = all >= 2 * threads ? per_token : 1;
    Shares shares(work.shares_taken.value, 1, thread, threads);
    int64_t seen = -1, count = 0;
    for (int64_t share; (share = shares.next()) * deal < items;) {
        for (int64_t item = share * deal; item < (share + 1) * deal; ++item) {
            const int64_t index = item / per_token, token = index % tokens, stream = index / tokens;
            if (index != seen) count = sight.read_mask(attention, token, stream), seen = index;
            const int64_t key = item % per_token / per_key, first = item % per_key * HEADS_AT_ONCE;
            char *from[HEADS_AT_ONCE], *to[HEADS_AT_ONCE];
            for (int64_t each = 0; each < HEADS_AT_ONCE; ++each) {
                const int64_t head =
                    key * sharing + std::min(first + each, sharing - 1);  // The last fills the places left.
                from[each] = queries.row(token, head, stream), to[each] = node->row(head, token, stream);
                if (!count) std::memset(to[each], 0, node->strides[1]);
            }
            const int64_t cache = attention.cache_of(stream);
            if (count)
                work.owner->routines.attend(from, to, scale, keys.row(0, key, cache), keys.strides[1], keys.shape[0],
                                            values.row(0, key, cache), values.strides[1], values.shape[0],
                                            sight.cells.data(), sight.biases.data(), count, sight.scores.data());
        }
    }
}

void Products::attend_fully(Tensor *node, int thread, int threads, void *data) {
    Work &work = *static_cast<Work *>(data);
    const Routines &routines = work.owner->routines;
    const Attention attention(*node);
    const Tensor &queries = attention.queries, &keys = attention.keys, &values = attention.values;
    const int64_t tokens = queries.shape[1], heads = queries.shape[2], blocks = parts(tokens, routines.block_tokens);
    const float scale = scale_of(*node);
    float *scratch = work.owner->sights[thread].scores.data();
    scratch += (CACHE_LINE - reinterpret_cast<uintptr_t>(scratch) % CACHE_LINE) / sizeof(float);
    const int64_t items = blocks * heads * queries.shape[3];
    Shares shares(work.shares_taken.value, Shares::own(items, threads), thread, threads);
    for (int64_t item; (item = shares.next()) < items;) {
        const int64_t token = item % blocks * routines.block_tokens, head = item / blocks % heads;
        const int64_t stream = item / blocks / heads, key = head / attention.heads_per_key();
        const int64_t cache = attention.cache_of(stream);
        routines.attend_fully(queries.row(token, head, stream), queries.strides[1],
                              std::min(routines.block_tokens, tokens - token), keys.row(0, key, cache), keys.strides[1],
                              keys.shape[0], values.row(0, key, cache), values.strides[1], values.shape[0],
                              node->row(head, token, stream), node->strides[2], keys.shape[1], scale, scratch);
    }
}

}  // namespace localgen::graph

// The callback that llama.cpp asks about each node of a graph. It is native since there are a thousand in a pass.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "graph/pauses.hpp"
#include "graph/products.hpp"
#include "graph/states.hpp"
#include "python/boundary.hpp"

namespace localgen::python {
namespace {

using graph::Tensor;
using States = nb::ndarray<float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

struct GraphHook {
    std::optional<graph::Products> products;
    std::optional<graph::StateReader> reader;
    States states;
    graph::Pauses pauses;

    // When asked, true means that the node is wanted. When shown the node, false ends the pass.
    static bool visit(Tensor *node, bool asked, void *address) noexcept {
        GraphHook &self = *static_cast<GraphHook *>(address);
        if (!asked) return self.pauses.go_on ? self.pauses.take() : self.reader->take(*node);
        try {
            if (self.products) self.products->visit(*node);
        } catch (const std::bad_alloc &) {
            // ggml runs the node. One that was taken over in an earlier pass has had its memory since then.
        }
        return self.pauses.go_on ? self.pauses.wants() : self.reader && self.reader->wants(*node);
    }

    void use_products(const std::string &name, int32_t product, int32_t attention, int32_t custom, int threads) {
        for (const auto &[runnable, routines] : graph::runnable_routines())
            if (runnable == name) products.emplace(*routines, graph::Operations{product, attention, custom}, threads);
        if (!products) throw std::invalid_argument("this processor cannot run " + name);
    }

    void pause_for(uintptr_t go_on) { pauses.go_on = reinterpret_cast<bool (*)()>(go_on); }

    void begin_pass() {
        if (products) products->begin_pass();
        reader.reset();
        states = {};
    }

    void read_states(uintptr_t copy, std::vector<std::string> names, States into, bool ends_pass) {
        if (into.shape(0) != names.size()) throw std::invalid_argument("there must be a matrix for each name");
        states = into;
        reader = {reinterpret_cast<graph::StateReader::Copy>(copy),
                  std::move(names),
                  into.data(),
                  static_cast<int64_t>(into.shape(1)),
                  static_cast<int64_t>(into.shape(2)),
                  ends_pass};
    }
};

}  // namespace

void bind_graph(nb::module_ &module) {
    nb::class_<GraphHook>(module, "GraphHook")
        .def(nb::init<>())
        .def("use_products", &GraphHook::use_products)
        .def("pause_for", &GraphHook::pause_for)
        .def("begin_pass", &GraphHook::begin_pass)
        .def("read_states", &GraphHook::read_states)
        .def_prop_ro("states_read", [](GraphHook &self) { return self.reader ? self.reader->read : 0; })
        .def_prop_ro("multiplied", [](GraphHook &self) { return self.products ? self.products->multiplied : 0; })
        .def_prop_ro("attended", [](GraphHook &self) { return self.products ? self.products->attended : 0; })
        .def_prop_ro("address", [](GraphHook &self) { return reinterpret_cast<uintptr_t>(&self); })
        .def_prop_ro("callback", [](GraphHook &) { return reinterpret_cast<uintptr_t>(&GraphHook::visit); });

    module.def("runnable_products", [] {
        nb::dict found;
        for (const auto &[name, routines] : graph::runnable_routines()) {
            nb::list types;
            for (const graph::Format &format : routines->formats) types.append(format.type);
            found[name.c_str()] = types;
        }
        return found;
    });

    nb::dict layout;
    layout["size"] = sizeof(Tensor);
    layout["type"] = offsetof(Tensor, type);
    layout["shape"] = offsetof(Tensor, shape);
    layout["strides"] = offsetof(Tensor, strides);
    layout["operation"] = offsetof(Tensor, operation);
    layout["parameters"] = offsetof(Tensor, parameters);
    layout["sources"] = offsetof(Tensor, sources);
    layout["data"] = offsetof(Tensor, data);
    layout["name"] = offsetof(Tensor, name);
    module.attr("TENSOR_LAYOUT") = layout;
}

}  // namespace localgen::python

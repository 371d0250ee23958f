#include <nanobind/nanobind.h>

#include "python/boundary.hpp"

NB_MODULE(_localgen_kernel, module) {
    // Programs may exit with matchers still alive; the library must stay silent about it.
    nanobind::set_leak_warnings(false);
    localgen::python::bind_calls(module);
    localgen::python::bind_terms(module);
    localgen::python::bind_grammar(module);
    localgen::python::bind_matching(module);
    localgen::python::bind_sampler(module);
    localgen::python::bind_graph(module);
}

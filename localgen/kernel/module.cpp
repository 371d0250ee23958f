#include <nanobind/nanobind.h>

void bind_engine(nanobind::module_ &module);
void bind_sampler(nanobind::module_ &module);

NB_MODULE(_localgen_kernel, module) {
    // Programs may exit with matchers still alive; the library must stay silent about it.
    nanobind::set_leak_warnings(false);
    bind_engine(module);
    bind_sampler(module);
}

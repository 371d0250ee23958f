#include "graph/routines.hpp"

#ifndef LOCALGEN_PRODUCTS

std::vector<std::pair<std::string, const localgen::graph::Routines *>> localgen::graph::runnable_routines() {
    return {};
}

#else

#include <array>

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

extern "C" const localgen::graph::Routines localgen_avx512_vnni, localgen_avx_vnni, localgen_avx2;

namespace localgen::graph {
namespace {

enum Register { EAX, EBX, ECX, EDX };

uint32_t cpuid(uint32_t leaf, uint32_t subleaf, Register wanted) {
    std::array<uint32_t, 4> registers{};
#ifdef _MSC_VER
    __cpuidex(reinterpret_cast<int *>(registers.data()), leaf, subleaf);
#else
    __cpuid_count(leaf, subleaf, registers[EAX], registers[EBX], registers[ECX], registers[EDX]);
#endif
    return registers[wanted];
}

// Which registers the operating system saves.
uint32_t saved_registers() {
#ifdef _MSC_VER
    return static_cast<uint32_t>(_xgetbv(0));
#else
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

bool has(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

}  // namespace

std::vector<std::pair<std::string, const Routines *>> runnable_routines() {
    constexpr uint32_t FMA = 1u << 12, OSXSAVE = 1u << 27, AVX = 1u << 28, F16C = 1u << 29, AVX2 = 1u << 5;
    constexpr uint32_t AVX512_F_DQ_BW_VL = 3u << 16 | 3u << 30, AVX512_VNNI = 1u << 11, AVX_VNNI = 1u << 4;
    constexpr uint32_t YMM = 0x06, ZMM = 0xE6;
    std::vector<std::pair<std::string, const Routines *>> found;
    if (cpuid(0, 0, EAX) < 7 || !has(cpuid(1, 0, ECX), FMA | OSXSAVE | AVX | F16C) || !has(saved_registers(), YMM) ||
        !has(cpuid(7, 0, EBX), AVX2))
        return found;
    if (has(saved_registers(), ZMM) && has(cpuid(7, 0, EBX), AVX512_F_DQ_BW_VL) && has(cpuid(7, 0, ECX), AVX512_VNNI))
        found.emplace_back("avx512-vnni", &localgen_avx512_vnni);
    if (cpuid(7, 0, EAX) >= 1 && has(cpuid(7, 1, EAX), AVX_VNNI)) found.emplace_back("avx-vnni", &localgen_avx_vnni);
    found.emplace_back("avx2", &localgen_avx2);
    return found;
}

}  // namespace localgen::graph

#endif

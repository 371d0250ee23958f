cmake_minimum_required(VERSION 3.21)
project(localgen LANGUAGES CXX)

option(LOCALGEN_SANITIZE "Build the kernel with sanitizers and assertions, and fail on warnings" OFF)
set(LOCALGEN_SANITIZERS address,undefined CACHE STRING "Those sanitizers")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

# A top-level module, so that a checkout's localgen/ finds the installed kernel.
# STABLE_ABI takes effect from Python 3.12 on: one build then serves every later version.
file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS localgen/kernel/*.cpp)
nanobind_add_module(_localgen_kernel STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${KERNEL_SOURCES})
target_include_directories(_localgen_kernel PRIVATE localgen/kernel)
target_link_libraries(_localgen_kernel PRIVATE Threads::Threads)

# The matrix products are written in Python, and llvmlite compiles them. Without it, llama.cpp's own run.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import llvmlite" RESULT_VARIABLE NO_LLVMLITE ERROR_QUIET)
if(NOT NO_LLVMLITE AND NOT APPLE AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(TRIPLE x86_64-unknown-linux-gnu)
    if(MINGW)
        set(TRIPLE x86_64-w64-windows-gnu)
    elseif(WIN32)
        set(TRIPLE x86_64-pc-windows-msvc)
    endif()
    set(PRODUCTS avx512_vnni.o avx_vnni.o avx2.o)
    list(TRANSFORM PRODUCTS PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
    file(GLOB CODEGEN CONFIGURE_DEPENDS localgen/runtime/products/codegen/*.py)
    add_custom_command(
        OUTPUT ${PRODUCTS}
        COMMAND ${Python_EXECUTABLE} -B -m localgen.runtime.products.codegen ${CMAKE_CURRENT_BINARY_DIR} ${TRIPLE}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        DEPENDS ${CODEGEN}
        VERBATIM)
    set_source_files_properties(${PRODUCTS} PROPERTIES EXTERNAL_OBJECT ON)
    target_sources(_localgen_kernel PRIVATE ${PRODUCTS})
    target_compile_definitions(_localgen_kernel PRIVATE LOCALGEN_PRODUCTS)
endif()

if(MSVC)
    # A program may have loaded an older C++ runtime, as Qt does, in which a constexpr std::mutex crashes.
    target_compile_definitions(_localgen_kernel PRIVATE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
    target_compile_options(_localgen_kernel PRIVATE /utf-8 /permissive-)
else()
    target_compile_options(_localgen_kernel PRIVATE -Wall -Wextra)
endif()

if(LOCALGEN_SANITIZE)
    set(SANITIZERS -fsanitize=${LOCALGEN_SANITIZERS} -fno-sanitize-recover=all)
    target_compile_options(_localgen_kernel PRIVATE ${SANITIZERS} -g1 -Werror -UNDEBUG -D_GLIBCXX_ASSERTIONS)
    target_link_options(_localgen_kernel PRIVATE ${SANITIZERS})
    # Two translation units, the bindings and the rest, so that shared templates are instrumented only twice.
    set(BINDING_SOURCES ${KERNEL_SOURCES})
    list(FILTER BINDING_SOURCES INCLUDE REGEX "/kernel/python/[^/]+$")
    set_source_files_properties(${KERNEL_SOURCES} PROPERTIES UNITY_GROUP engine)
    set_source_files_properties(${BINDING_SOURCES} PROPERTIES UNITY_GROUP bindings)
    set_target_properties(_localgen_kernel PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endif()

install(TARGETS _localgen_kernel LIBRARY DESTINATION .)

install(DIRECTORY grammars models DESTINATION localgen/bundled PATTERN "*.gguf" EXCLUDE)

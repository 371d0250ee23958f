cmake_minimum_required(VERSION 3.21)
project(localgen LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# A top-level module, so that a checkout's localgen/ finds the installed kernel.
file(GLOB KERNEL_SOURCES CONFIGURE_DEPENDS localgen/kernel/*.cpp)
nanobind_add_module(_localgen_kernel NOMINSIZE ${KERNEL_SOURCES})
install(TARGETS _localgen_kernel LIBRARY DESTINATION .)

install(DIRECTORY grammars models DESTINATION localgen/bundled PATTERN "*.gguf" EXCLUDE)

# llama-cpp-python forces llama.cpp's "common" library on in CMake's cache, though Python never loads it.
# A normal variable hides the cached one, which halves the number of files to compile.
set(LLAMA_BUILD_COMMON OFF)

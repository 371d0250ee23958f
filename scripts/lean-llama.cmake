# llama-cpp-python forces llama.cpp's "common" library on in CMake's cache, though Python never loads it.
# A normal variable hides the cached one, which halves the number of files to compile.
set(LLAMA_BUILD_COMMON OFF)

# A portable build for arm64 has variants for CPUs with SME, which GCC before 14 rejects. No arithmetic here uses SME,
# so such a compiler builds them as Armv8.6.
function(localgen_drop_unknown_sme)
  if(NOT GGML_CPU_ALL_VARIANTS)
    return()
  endif()
  include(CheckCXXCompilerFlag)
  get_property(targets DIRECTORY ggml/src PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(options MATCHES "-march=armv9\\.2-a[^;]*\\+sme")
      check_cxx_compiler_flag(-march=armv9.2-a+sme LOCALGEN_COMPILER_HAS_SME)
      if(NOT LOCALGEN_COMPILER_HAS_SME)
        string(REGEX REPLACE "armv9\\.2-a([^;]*)\\+sme" "armv8.6-a\\1" options "${options}")
        set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}")
      endif()
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL localgen_drop_unknown_sme)

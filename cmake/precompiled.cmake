# Precompiled headers halve the build. They are off under a compiler cache, which they would defeat.

if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# The standard library's heavier headers, and any others given.
function(weft_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <shared_mutex> <span> <stop_token> <string> <unordered_map> <variant> <vector> ${ARGN})
endfunction()

# For a program's code, which must be compiled with the same options as that of `owner`.
function(weft_reuse_precompiled target owner)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    set_target_properties(${target} ${owner} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
endfunction()

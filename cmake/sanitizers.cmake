# WEFT_SANITIZE builds for `make asan`, `make fuzz` and `make tsan`, with clang.

set(WEFT_SANITIZE "" CACHE STRING "address (with undefined behaviour and fuzzing), or thread")

if(WEFT_SANITIZE STREQUAL address)
  # A float that no integer holds converts as the processor has it, as in TensorFlow. Classes from
  # libraries that were built without RTTI fail the check of vptr.
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize=float-cast-overflow,vptr -fno-sanitize-recover=all)
elseif(WEFT_SANITIZE)
  set(sanitizers -fsanitize=${WEFT_SANITIZE})
endif()
if(WEFT_SANITIZE)
  add_compile_options(${sanitizers} -gline-tables-only)
  add_compile_definitions(WEFT_SANITIZED)
  add_link_options(${sanitizers} -fuse-ld=lld)
endif()

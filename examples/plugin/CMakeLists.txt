# Builds against an installed weft: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(sample_device C)

find_path(WEFT_INCLUDE_DIR weft/plugin.h REQUIRED)
add_library(sample_device MODULE sample_device.c)
target_include_directories(sample_device PRIVATE ${WEFT_INCLUDE_DIR})
target_link_libraries(sample_device PRIVATE m)

# A user's program that links both weft and the libraries in the folder TENSORFLOW.
cmake_minimum_required(VERSION 3.22)
project(uses_both LANGUAGES CXX)

find_package(weft REQUIRED)
set(tensorflow ${TENSORFLOW}/libtensorflow_cc.so.2 ${TENSORFLOW}/libtensorflow_framework.so.2)
add_library(program OBJECT uses_both.cc)
target_include_directories(program PRIVATE ${TENSORFLOW}/include)
target_link_libraries(program PRIVATE weft::shared)

add_executable(static $<TARGET_OBJECTS:program>)
target_link_libraries(static PRIVATE weft::weft ${tensorflow})
add_executable(weft_first $<TARGET_OBJECTS:program>)
target_link_libraries(weft_first PRIVATE weft::shared ${tensorflow})
add_executable(weft_last $<TARGET_OBJECTS:program>)
target_link_libraries(weft_last PRIVATE ${tensorflow} weft::shared)

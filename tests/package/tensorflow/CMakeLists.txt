# A user's program that links both weft and the libraries in the folder TENSORFLOW.
cmake_minimum_required(VERSION 3.22)
project(uses_both LANGUAGES CXX)

set(Protobuf_USE_STATIC_LIBS ON)
find_package(weft REQUIRED)
add_executable(uses_both uses_both.cc)
target_include_directories(uses_both PRIVATE ${TENSORFLOW}/include)
target_link_libraries(uses_both PRIVATE weft::weft protobuf::libprotobuf
  ${TENSORFLOW}/libtensorflow_cc.so.2 ${TENSORFLOW}/libtensorflow_framework.so.2)
target_link_options(uses_both PRIVATE LINKER:--exclude-libs,ALL)

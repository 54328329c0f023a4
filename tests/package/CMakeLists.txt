# A user's project, built against the installed package alone.
cmake_minimum_required(VERSION 3.22)
project(uses_weft LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(fit_line fit_line.cc)
target_link_libraries(fit_line PRIVATE weft::weft)

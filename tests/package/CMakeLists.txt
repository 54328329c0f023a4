# A user's project, built against the installed package alone, or against the source at WEFT_URL.
cmake_minimum_required(VERSION 3.22)
project(uses_weft LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_COMMIT})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft REQUIRED)
endif()
add_executable(fit_line fit_line.cc)
target_link_libraries(fit_line PRIVATE weft::weft)

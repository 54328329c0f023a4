# The accelerator's plug-in. It uses nothing of weft but the C header.

file(GLOB rtl CONFIGURE_DEPENDS rtl/*.sv)
set(WEFT_RTL ${rtl} CACHE INTERNAL "")

# A library with the C++ model `V${name}` of the RTL. Further arguments are such as -GK=5.
function(weft_simulate_accelerator name)
  add_library(weft_rtl_${name} STATIC EXCLUDE_FROM_ALL)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  verilate(weft_rtl_${name} SOURCES ${WEFT_RTL} TOP_MODULE conv_accelerator PREFIX V${name}
    DIRECTORY ${folder} VERILATOR_ARGS -Wall -O3 ${ARGN})
  target_compile_options(weft_rtl_${name} PRIVATE -w -fvisibility=hidden $<$<CONFIG:Release>:-O2>)
  target_include_directories(weft_rtl_${name} SYSTEM PUBLIC
    ${folder} ${VERILATOR_ROOT}/include ${VERILATOR_ROOT}/include/vltstd)
  target_link_libraries(weft_rtl_${name} PUBLIC Threads::Threads)
endfunction()

add_library(weft_fpga_driver STATIC accelerator.cc matching.cc quantize.cc)
target_include_directories(weft_fpga_driver PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

weft_simulate_accelerator(accelerator)
add_library(weft_fpga MODULE plugin.cc)
target_link_libraries(weft_fpga PRIVATE weft_fpga_driver weft_rtl_accelerator)
set_target_properties(weft_fpga weft_fpga_driver PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS weft_fpga DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Plug-ins for the tests, beside the programs.
add_library(sample_device MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/plugin/sample_device.c)
add_library(faulty_device MODULE EXCLUDE_FROM_ALL devices/plugin/faulty.c)
add_library(no_device MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/plugin/sample_device.c)
target_compile_definitions(no_device PRIVATE weft_plugin=another_name)
if(NOT TARGET slow_link)
  add_library(slow_link MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/slow_link/device.c)
  target_compile_options(slow_link PRIVATE -Wno-unused-parameter)
endif()
foreach(plugin sample_device faulty_device no_device slow_link)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${plugin} PRIVATE m)
  add_dependencies(test_devices_plugin ${plugin})
endforeach()
add_dependencies(test_devices_plugin weft_cli)
set_tests_properties(devices_plugin PROPERTIES
  ENVIRONMENT WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache RUN_SERIAL ON)

if(WEFT_SANITIZE)
  return()
endif()
add_test(NAME package_plugin
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/plugin ${CMAKE_CURRENT_BINARY_DIR}/plugin
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${CMAKE_CURRENT_BINARY_DIR}/installed
    --test-command ${CMAKE_CURRENT_BINARY_DIR}/installed/bin/weft check-device libsample_device.so)
set_tests_properties(package_plugin PROPERTIES FIXTURES_REQUIRED installed)

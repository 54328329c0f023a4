target_compile_definitions(test_docs PRIVATE WEFT_DOCS="${PROJECT_SOURCE_DIR}/docs")

# The docs' C++ must compile, and the README's program must run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extract ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract_examples.py)
add_custom_command(OUTPUT examples.cc readme_program.cc DEPENDS ${pages} ${extract}
  COMMAND ${WEFT_PYTHON3} ${extract} ${CMAKE_CURRENT_BINARY_DIR} ${pages})
add_executable(readme_program EXCLUDE_FROM_ALL readme_program.cc examples.cc)
target_include_directories(readme_program PRIVATE .)
target_include_directories(readme_program SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
target_link_libraries(readme_program PRIVATE weft)
target_compile_options(readme_program PRIVATE -O0 -Wno-unused -Wno-unused-parameter)
add_dependencies(tests readme_program)
add_test(NAME readme COMMAND readme_program)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "loss 0\\.[0-7]")

add_test(NAME api_reference COMMAND sh -c "/usr/bin/python3 -c 'import clang' || exit 77; exec \"$0\" --check"
  ${PROJECT_SOURCE_DIR}/tools/api_reference.py)
set_tests_properties(api_reference PROPERTIES SKIP_RETURN_CODE 77)

# `cmake --install` gives find_package(weft) and the target weft::weft.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)

install(TARGETS weft EXPORT weft_targets)
install(TARGETS weft_cli)
install(DIRECTORY include/weft TYPE INCLUDE)
install(EXPORT weft_targets NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weft-config.cmake third_party/dependencies.cmake
  ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_folder})

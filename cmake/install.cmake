# `cmake --install` gives find_package(weft), with weft::weft and weft::shared, and a pkg-config file.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)

install(TARGETS weft weft_shared EXPORT weft_targets)
install(TARGETS weft_cli)
install(DIRECTORY include/weft TYPE INCLUDE)
install(EXPORT weft_targets NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/weft-config.cmake.in weft-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft-config.cmake third_party/dependencies.cmake
  ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative to itself, so that a tarball works wherever it is unpacked.
file(RELATIVE_PATH prefix_from_pc_folder
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)

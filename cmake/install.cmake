# The headers and a relocatable CMake package.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/busytime)
# A later release serves any program that an earlier one did, also across major versions.
write_basic_package_version_file(busytime-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/busytime TYPE INCLUDE)
install(TARGETS busytime EXPORT busytime-targets)
install(EXPORT busytime-targets NAMESPACE busytime:: DESTINATION ${package_dir})
install(FILES cmake/busytime-config.cmake cmake/busytime-toolkit.cmake cmake/busytime-compiled.cmake
              ${PROJECT_BINARY_DIR}/busytime-config-version.cmake
        DESTINATION ${package_dir})
install(FILES tools/engine/engine.cpp DESTINATION ${package_dir} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/busytime)

cmake_minimum_required(VERSION 3.22...3.31)

file(STRINGS include/busytime/version.hpp version_line REGEX "define BUSYTIME_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
# Enabling C++ here would break a parent project that has enabled only CUDA.
project(busytime VERSION ${version} LANGUAGES NONE
        DESCRIPTION "Scoped timers that report how long CUDA work really ran")
if(PROJECT_IS_TOP_LEVEL)
  enable_language(CXX)
endif()

include(CMakeDependentOption)
include(GNUInstallDirs)

cmake_dependent_option(BUSYTIME_BUILD_TOOLS "Build busytime-run" ON PROJECT_IS_TOP_LEVEL OFF)
option(BUSYTIME_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

add_library(busytime INTERFACE)
add_library(busytime::busytime ALIAS busytime)
target_include_directories(busytime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(busytime INTERFACE cxx_std_17)
target_link_libraries(busytime INTERFACE ${CMAKE_DL_LIBS} -pthread)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
else()
  set(BUSYTIME_BUILD_TESTS OFF)
  set(BUSYTIME_BUILD_EXAMPLES OFF)
endif()

include(cmake/busytime-toolkit.cmake)
busytime_use_toolkit(busytime)
include(cmake/busytime-compiled.cmake)
busytime_add_compiled(${PROJECT_SOURCE_DIR}/tools/engine/engine.cpp ${PROJECT_VERSION})
if(PROJECT_IS_TOP_LEVEL AND TARGET busytime_engine)
  target_link_libraries(busytime_engine PRIVATE busytime_warnings)
endif()

if(BUSYTIME_INSTALL)
  include(cmake/install.cmake)
endif()
if(BUSYTIME_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools/python)
endif()
if(BUSYTIME_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(BUSYTIME_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

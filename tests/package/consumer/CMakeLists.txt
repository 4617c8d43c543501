# A user's project. WAY picks how it gets busytime, FROM where, and LANGUAGE what it enables.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES ${LANGUAGE})

# The targets must raise this to 17.
set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CUDA_STANDARD 14)

if(WAY STREQUAL find_package)
  find_package(busytime ${VERSION} REQUIRED PATHS ${FROM} NO_DEFAULT_PATH)
  find_package(busytime REQUIRED)  # as a second dependency would
elseif(WAY STREQUAL add_subdirectory)
  add_subdirectory(${FROM} busytime)
elseif(WAY STREQUAL fetch_content)
  include(FetchContent)
  FetchContent_Declare(busytime GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(busytime)
endif()

if(NOT WAY STREQUAL find_package)
  get_directory_property(targets DIRECTORY ${busytime_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${busytime_SOURCE_DIR} SUBDIRECTORIES)
  if(NOT targets STREQUAL "busytime;busytime_engine" OR folders OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "busytime brought more than its targets: ${targets} ${folders}")
  endif()
endif()

if(LANGUAGE STREQUAL C)
  add_executable(compiled main.c)
  target_link_libraries(compiled PRIVATE busytime::compiled)
  return()
endif()

set_source_files_properties(main.cpp scopes.cpp PROPERTIES LANGUAGE ${LANGUAGE})

# It can be cheap, because the engine's own source compiles all the headers under this target.
add_executable(header_only scopes.cpp)
target_link_libraries(header_only PRIVATE busytime::busytime)

add_executable(compiled EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(compiled PRIVATE busytime::compiled)

# The engine reaches this program only as a private dependency of a library that can be exported.
add_library(scopes STATIC EXCLUDE_FROM_ALL scopes.cpp)
target_link_libraries(scopes PRIVATE busytime::compiled)
export(TARGETS scopes FILE scopes.cmake)
file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
set_source_files_properties(${PROJECT_BINARY_DIR}/nothing.cpp PROPERTIES LANGUAGE ${LANGUAGE})
add_executable(through_library EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/nothing.cpp)
target_link_libraries(through_library PRIVATE scopes)

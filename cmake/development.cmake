# Settings for busytime's own tests, examples and tools. Consumers never see them.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
foreach(language CXX CUDA)
  set(CMAKE_${language}_STANDARD 17)
  set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()

# Programs and libraries lie side by side and find each other there, so bin/ can be carried to
# another machine.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(cmake/choose-parts.cmake)
find_package(Threads REQUIRED)

option(BUSYTIME_WERROR "Treat warnings in the tests, examples and tools as errors" ON)
set(warnings -Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${BUSYTIME_WERROR}>:-Werror>)
list(TRANSFORM warnings REPLACE "-W[a-z]+" "-Xcompiler=\\0" OUTPUT_VARIABLE nvcc_warnings)
list(APPEND nvcc_warnings $<$<BOOL:${BUSYTIME_WERROR}>:--Werror=all-warnings>)
add_library(busytime_warnings INTERFACE)
# -Wpedantic rejects the line markers in the host code that nvcc generates.
target_compile_options(busytime_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:${warnings};-Wpedantic>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_warnings}>")

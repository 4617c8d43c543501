find_package(Catch2 REQUIRED)
find_path(BUSYTIME_CUPTI_INCLUDE_DIR cupti.h REQUIRED NO_DEFAULT_PATH
          PATHS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)

# Optimising test code takes longer than running it. The engine is built elsewhere and stays
# optimised; a suite whose own speed matters raises this level again.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_subdirectory(support)

# busytime_add_test(<name> SOURCES <file>... [LIBRARIES <target>...] [LABELS <label>...] [GPU])
#
# A Catch2 program, registered with CTest under its own name and labelled with its folder's name.
# A GPU test also has the label "gpu", runs alone, and is skipped where there is no GPU.
function(busytime_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg GPU "" "SOURCES;LIBRARIES;LABELS")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[^/]+" suite ${folder})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE busytime::busytime busytime_warnings ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
  set_property(TEST ${name} PROPERTY LABELS ${suite} ${arg_LABELS})
  set_property(TEST ${name} PROPERTY TIMEOUT 900)
  if(arg_GPU)
    target_link_libraries(${name} PRIVATE busytime_gpu_main)
    set_property(TEST ${name} APPEND PROPERTY LABELS gpu)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)
  else()
    target_link_libraries(${name} PRIVATE busytime_main)
  endif()
endfunction()

set(BUSYTIME_TEST_SUITES "" CACHE STRING "The folders of tests/ to build; empty for all")
set(suites ${BUSYTIME_TEST_SUITES})
if(NOT suites)
  set(suites report analysis engine gpu tools mpi benchmarks package)
endif()
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()

find_package(Catch2 REQUIRED)
if(NOT BUSYTIME_CUPTI_INCLUDE_DIR)
  message(FATAL_ERROR "The tests need cupti.h. Set BUSYTIME_CUPTI_INCLUDE_DIR to its folder.")
endif()
enable_language(C)

# Optimising test code takes longer than running it. The engine is built elsewhere and stays
# optimised; a suite whose own speed matters raises this level again.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_subdirectory(support)

# busytime_add_test(<name> SOURCES <file>... [LIBRARIES <target>...] [LABELS <label>...]
#                   [SKIPPABLE <tag>...] [SHARDS <count>] [GPU])
#
# A Catch2 program, registered with CTest under its own name and labelled with its folder's name.
# The tests that have a SKIPPABLE tag may call support::skip, and are registered as <name>:<tag>.
# With Catch2 3, the others are split into SHARDS that run side by side, as <name>:<number>.
# A GPU test also has the label "gpu", runs alone, and is skipped where there is no GPU.
function(busytime_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg GPU SHARDS "SOURCES;LIBRARIES;LABELS;SKIPPABLE")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[^/]+" suite ${folder})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE busytime::busytime busytime_warnings ${arg_LIBRARIES})

  set(tests ${name})
  set(others "")
  foreach(tag IN LISTS arg_SKIPPABLE)
    add_test(NAME ${name}:${tag} COMMAND ${name} [${tag}])
    list(APPEND tests ${name}:${tag})
    string(APPEND others ~[${tag}])
  endforeach()
  set(shard "")
  if(arg_SHARDS AND Catch2_VERSION_MAJOR GREATER 2)
    set(shard --order rand --rng-seed 1 --shard-count ${arg_SHARDS} --shard-index)
    math(EXPR last "${arg_SHARDS} - 1")
    foreach(index RANGE 1 ${last})
      add_test(NAME ${name}:${index} COMMAND ${name} ~[.]${others} ${shard} ${index})
      list(APPEND tests ${name}:${index})
    endforeach()
    list(APPEND shard 0)
  endif()
  add_test(NAME ${name} COMMAND ${name} ~[.]${others} ${shard})
  set_property(TEST ${tests} PROPERTY LABELS ${suite} ${arg_LABELS})
  set_tests_properties(${tests} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
  if(arg_GPU)
    target_link_libraries(${name} PRIVATE busytime_gpu_main)
    set_property(TEST ${tests} APPEND PROPERTY LABELS gpu)
    set_property(TEST ${tests} PROPERTY RUN_SERIAL ON)
  else()
    target_link_libraries(${name} PRIVATE busytime_main)
  endif()
endfunction()

# busytime_glob(<variable> <pattern>...): a new file needs no line in a CMakeLists.txt.
macro(busytime_glob variable)
  file(GLOB ${variable} CONFIGURE_DEPENDS ${ARGN})
endmacro()

# For the folders whose programs are copied to a machine with a GPU. Symbols are half their size.
macro(busytime_strip_programs)
  add_link_options($<$<CONFIG:Release>:-s>)
endmacro()

set(BUSYTIME_TEST_SUITES "" CACHE STRING "The folders of tests/ to build; empty for all")
option(BUSYTIME_TEST_TOOLCHAINS "Also test with other compilers, standards and options" OFF)
set(suites ${BUSYTIME_TEST_SUITES})
if(NOT suites)
  set(suites report analysis engine c gpu tools lines service adapters mpi benchmarks corpus package)
endif()
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()

# Some suites borrow the fake GPU from others.
if("package" IN_LIST suites AND NOT "c" IN_LIST suites)
  add_subdirectory(c)
endif()
if(TARGET c_fake_gpu AND NOT "engine" IN_LIST suites)
  add_subdirectory(engine)
endif()

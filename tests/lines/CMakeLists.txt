# Source lines, on the fake GPU. tests/corpus/lines.py and tests/python/gpu show them on a real one.
if(NOT TARGET busytime-run OR NOT TARGET engine_fake_gpu)
  return()
endif()

add_library(lines_runtime SHARED runtime.cpp)
target_compile_options(lines_runtime PRIVATE -g0)
target_link_libraries(lines_runtime PRIVATE engine_fake_gpu busytime::busytime busytime_warnings)

add_executable(lines_program program.cpp)
target_compile_options(lines_program PRIVATE -g -O2)
target_link_libraries(lines_program PRIVATE lines_runtime Threads::Threads busytime_warnings)
add_dependencies(lines_program busytime-run busytime-report engine_fake_driver engine_fake_cupti)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME lines_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/lines_test.py
         $<TARGET_FILE_DIR:lines_program>)
set_tests_properties(lines_test PROPERTIES LABELS lines TIMEOUT 900)

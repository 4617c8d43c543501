if(NOT TARGET busytime-run)
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
busytime_strip_programs()

# Each program is built for a real GPU, and with the ending _fake for the fake one.
add_library(service_device OBJECT device.cu)
add_library(service_device_fake OBJECT fake_device.cpp)
target_link_libraries(service_device_fake PUBLIC engine_fake_gpu)
add_library(service_plain_code OBJECT program.cpp)
add_library(service_engine_code OBJECT program.cpp)
add_library(service_cost_code OBJECT cost.cpp)
add_library(series_cost_code OBJECT series_cost.cpp)
target_link_libraries(service_plain_code PUBLIC busytime::busytime PRIVATE busytime_warnings)
target_compile_definitions(service_engine_code PRIVATE WITH_ENGINE)
foreach(program service_engine service_cost series_cost)
  target_link_libraries(${program}_code PUBLIC busytime::compiled PRIVATE busytime_warnings)
endforeach()
foreach(program service_plain service_engine service_cost series_cost)
  foreach(ending "" _fake)
    add_executable(${program}${ending})
    target_link_libraries(${program}${ending} PRIVATE ${program}_code service_device${ending})
  endforeach()
endforeach()

# Benchmarks are built with the optimisation of the build type. The linker takes their copies of
# inline functions for the engine too.
set_target_properties(service_cost_code series_cost_code PROPERTIES COMPILE_OPTIONS "")

# service_test(<name> <script> <labels> <argument>...)
function(service_test name script labels)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B
    ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py $<TARGET_FILE_DIR:service_plain> ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

foreach(script periodic signals workers terminal prometheus)
  service_test(service_${script}_test ${script} service)
endforeach()
foreach(script periodic signals workers)
  service_test(service_${script}_gpu_test ${script} "service;gpu" --gpu)
  set_tests_properties(service_${script}_gpu_test PROPERTIES RUN_SERIAL ON)
endforeach()

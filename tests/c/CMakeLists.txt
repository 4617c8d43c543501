# The C interface, from C and from Fortran, against the fake GPU of tests/engine.
find_package(nlohmann_json REQUIRED)

add_library(c_fake_gpu SHARED fake_gpu.cpp)
target_link_libraries(c_fake_gpu PRIVATE engine_fake_gpu busytime_warnings)
add_dependencies(c_fake_gpu engine_fake_driver engine_fake_cupti)

add_executable(c_program program.c)
target_link_libraries(c_program PRIVATE busytime::compiled busytime_warnings c_fake_gpu)

# It links no definitions.
add_executable(c_disabled disabled.c)
target_link_libraries(c_disabled PRIVATE busytime::busytime busytime_warnings)

add_library(c_per_thread OBJECT streams.c)
target_compile_definitions(c_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(c_per_thread PRIVATE busytime::busytime busytime_warnings)
add_executable(c_streams stream_listener.cpp streams.c)
target_link_libraries(c_streams PRIVATE c_per_thread busytime::compiled busytime_warnings)

busytime_add_test(c_interface_test SOURCES interface_test.cpp SKIPPABLE fortran
                  LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(c_interface_test c_program c_disabled c_streams)

find_program(CMAKE_Fortran_COMPILER gfortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(c_fortran program.f90)
  target_compile_options(c_fortran PRIVATE -std=f2008 -Wall -Wextra
                         $<$<BOOL:${BUSYTIME_WERROR}>:-Werror>)
  target_link_libraries(c_fortran PRIVATE busytime::compiled c_fake_gpu)
  add_dependencies(c_interface_test c_fortran)
endif()

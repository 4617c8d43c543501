# The C++ adapters with the real libraries. A test is skipped where its library is not installed.
if(NOT TARGET service_device)
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(benchmark QUIET)
# Debian has Kokkos as a part of Trilinos, with a CMake package that names the wrong folder.
find_path(BUSYTIME_KOKKOS_HEADERS Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(BUSYTIME_KOKKOS_LIBRARY trilinos_kokkoscore)

# One program for a real GPU, and one with the ending _fake for the fake one.
function(add_programs name)
  add_library(adapters_${name}_code OBJECT ${name}.cpp)
  target_link_libraries(adapters_${name}_code PUBLIC ${ARGN} PRIVATE busytime_warnings)
  foreach(ending "" _fake)
    add_executable(adapters_${name}${ending})
    target_link_libraries(adapters_${name}${ending} PRIVATE
                          adapters_${name}_code service_device${ending})
  endforeach()
endfunction()

if(benchmark_FOUND)
  add_programs(benchmark benchmark::benchmark busytime::compiled)
endif()
if(BUSYTIME_KOKKOS_HEADERS AND BUSYTIME_KOKKOS_LIBRARY)
  add_programs(kokkos ${BUSYTIME_KOKKOS_LIBRARY} ${CMAKE_DL_LIBS})
  target_include_directories(adapters_kokkos_code SYSTEM PRIVATE ${BUSYTIME_KOKKOS_HEADERS})
endif()

foreach(name benchmark kokkos)
  set(command Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/adapters_test.py
              $<TARGET_FILE_DIR:busytime_kokkos> ${name})
  add_test(NAME adapters_${name}_test COMMAND ${command})
  add_test(NAME adapters_${name}_gpu_test COMMAND ${command} --gpu)
  set_tests_properties(adapters_${name}_test PROPERTIES LABELS adapters SKIP_RETURN_CODE 77)
  set_tests_properties(adapters_${name}_gpu_test PROPERTIES
                       LABELS "adapters;gpu" SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endforeach()

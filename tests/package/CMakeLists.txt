find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(MPI QUIET COMPONENTS CXX)
find_program(BUSYTIME_CLANG clang++)
find_package(benchmark QUIET)

set(include_dir ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${include_dir}/*.hpp ${include_dir}/*.h)
set(strict -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE toolkit_includes)
set(mpi_includes ${MPI_CXX_INCLUDE_DIRS})
list(TRANSFORM mpi_includes PREPEND "-isystem;")
set(mpi_includes ${mpi_includes} -DOMPI_SKIP_MPICXX)

# A test that passes when its command does. CTest lists it as disabled unless NEEDS is true.
function(package_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NEEDS "COMMAND;LABELS")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_property(TEST ${name} PROPERTY LABELS package ${arg_LABELS})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
  if(arg_NEEDS AND NOT ${arg_NEEDS})
    set_property(TEST ${name} PROPERTY DISABLED ON)
  endif()
endfunction()

add_subdirectory(abi)
add_subdirectory(modules)
add_subdirectory(toolchains)

# The compiler's own path says nothing of the toolkit's: it may be a script that calls nvcc.
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
set(compilers CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CUDACXX=${CMAKE_CUDA_COMPILER}
              BUILT_ENGINE=$<TARGET_OBJECTS:busytime_engine>)
foreach(way IN ITEMS find_package add_subdirectory fetch_content cuda_only c_only no_toolkit
                     plain_nvcc)
  package_test(consumes_through_${way} COMMAND ${CMAKE_COMMAND} -E env ${compilers}
    bash ${CMAKE_CURRENT_SOURCE_DIR}/consumer/run ${way} ${PROJECT_VERSION} ${toolkit})
endforeach()
foreach(check IN ITEMS installs_without_test_tools options version_requests)
  package_test(cmake_${check} COMMAND ${CMAKE_COMMAND} -E env ${compilers}
    bash ${CMAKE_CURRENT_SOURCE_DIR}/cmake_habits ${check} ${PROJECT_VERSION})
endforeach()

# Without this they would start last in a fresh build, and leave the other cores idle.
set_tests_properties(consumes_through_cuda_only consumes_through_no_toolkit
  consumes_through_plain_nvcc cmake_installs_without_test_tools PROPERTIES COST 20)

package_test(includes_follow_the_layers COMMAND
  ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/.ci/layers.py)
package_test(layers_test COMMAND
  ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)

package_test(manual_code_compiles COMMAND
  ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/compile_docs.py
  $<IF:$<BOOL:${MPI_CXX_FOUND}>,--mpi,--no-mpi> --
  ${CMAKE_CUDA_COMPILER} -std=c++17 -DBUSYTIME_COMPILED -I${include_dir} ${mpi_includes})

# These tests only compile. Those labelled "toolkit" depend on the CUDA release.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(check -fsyntax-only -I${include_dir} ${strict})

# Users include only the public headers. The hundreds of others are left to the toolchain matrix.
foreach(header IN LISTS headers)
  file(RELATIVE_PATH name ${include_dir}/busytime ${header})
  if(name MATCHES "^detail/" AND NOT BUSYTIME_TEST_TOOLCHAINS)
    continue()
  endif()
  set(needs "")
  if(name MATCHES "^(detail/)?mpi")
    set(needs NEEDS MPI_CXX_FOUND)
  elseif(name MATCHES "google_benchmark")
    set(needs NEEDS benchmark_FOUND)
  endif()
  package_test(stands_alone:${name} ${needs} LABELS header COMMAND
    ${CMAKE_CXX_COMPILER} -std=c++17 ${check} ${mpi_includes} -include ${header} -x c++ /dev/null)
endforeach()

package_test(disabled_compiles_to_nothing COMMAND
  bash ${here}/compare_code ${here}/disabled.cpp ${CMAKE_CXX_COMPILER} -std=c++17 -I${include_dir})
package_test(disabled_compiles_to_nothing:compiled COMMAND
  bash ${here}/compare_code ${here}/disabled.cpp ${CMAKE_CXX_COMPILER} -std=c++17 -I${include_dir}
  -DBUSYTIME_COMPILED)

# In C++20, nvcc reads `x.time < y` as a template, and a line that begins with `module` as a
# directive. Its front end alone finds that in a few seconds.
package_test(parses:nvcc:c++20 COMMAND
  ${CMAKE_CUDA_COMPILER} -std=c++20 -I${include_dir} --Werror=all-warnings
  -x cu -cuda ${here}/whole_interface.cpp -o nvcc_c++20.ii)

if(NOT BUSYTIME_TEST_TOOLCHAINS)
  return()
endif()

set(bare -std=c++17)  # no CUDA, CUPTI or NVTX header in sight
set(c++17 -std=c++17 ${toolkit_includes})
set(c++20 -std=c++20 ${toolkit_includes})
set(no_exceptions ${c++17} -fno-exceptions -fno-rtti)
set(disabled ${bare} -DBUSYTIME_DISABLE)
set(compiled -std=c++17 -DBUSYTIME_COMPILED)
set(toolchains c++17 c++20 no_exceptions disabled compiled)

foreach(flags bare ${toolchains})
  set(launcher "")
  if(flags MATCHES "bare|disabled")
    set(launcher bash ${here}/without_toolkit)
  endif()
  package_test(compiles:c++:${flags} LABELS toolkit COMMAND
    ${launcher} ${CMAKE_CXX_COMPILER} ${${flags}} ${check} ${here}/whole_interface.cpp)
  package_test(compiles:clang:${flags} NEEDS BUSYTIME_CLANG LABELS toolkit COMMAND
    ${launcher} ${BUSYTIME_CLANG} ${${flags}} ${check} ${here}/whole_interface.cpp)
endforeach()

# Some warnings come only from the optimiser.
package_test(compiles:c++:optimised COMMAND
  ${CMAKE_CXX_COMPILER} ${c++17} -O3 -D_FORTIFY_SOURCE=2 -I${include_dir} ${strict}
  -c ${here}/whole_interface.cpp -o optimised.o)

set(c++17 -std=c++17)
set(c++20 -std=c++20 --default-stream=per-thread)
set(no_exceptions -std=c++17 -Xcompiler=-fno-exceptions,-fno-rtti)
foreach(flags IN LISTS toolchains)
  package_test(compiles:nvcc:${flags} LABELS toolkit COMMAND
    ${CMAKE_CUDA_COMPILER} ${${flags}} -I${include_dir} --Werror=all-warnings
    -Xcompiler=-Wall,-Wextra,-Wshadow,-Wconversion,-Werror
    -x cu -c ${here}/whole_interface.cpp -o nvcc_${flags}.o)
endforeach()

foreach(program program disabled)
  package_test(compiles:clang:c99:${program} NEEDS BUSYTIME_CLANG COMMAND
    ${BUSYTIME_CLANG} -x c -std=c99 ${check} ${PROJECT_SOURCE_DIR}/tests/c/${program}.c)
endforeach()

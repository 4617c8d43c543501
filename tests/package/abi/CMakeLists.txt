# The headers include none of NVIDIA's, so what they repeat of them is checked here.
set(parts driver cupti_calls cupti_records pm_sampling nvtx profilers)
set(compile ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${include_dir} ${strict})
foreach(part IN LISTS parts)
  package_test(matches_toolkit:${part} LABELS toolkit COMMAND
    ${compile} -isystem ${BUSYTIME_CUPTI_INCLUDE_DIR} ${toolkit_includes}
    ${CMAKE_CURRENT_SOURCE_DIR}/${part}.cpp)
endforeach()

set(BUSYTIME_OTHER_TOOLKITS "" CACHE STRING "More toolkits to check the declarations against")
foreach(toolkit IN LISTS BUSYTIME_OTHER_TOOLKITS)
  cmake_path(GET toolkit FILENAME name)
  find_path(headers_of_${name} cupti.h REQUIRED NO_CACHE NO_DEFAULT_PATH PATHS ${toolkit}
            PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
  foreach(part IN LISTS parts)
    package_test(matches_toolkit:${part}:${name} LABELS toolkit COMMAND
      bash ${CMAKE_CURRENT_SOURCE_DIR}/../toolchains/without_toolkit
      ${compile} -isystem ${headers_of_${name}} ${CMAKE_CURRENT_SOURCE_DIR}/${part}.cpp)
  endforeach()
endforeach()

# Not every installation of the toolkit has nvml.h.
find_path(BUSYTIME_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
package_test(matches_toolkit:nvml LABELS toolkit NEEDS BUSYTIME_NVML_INCLUDE_DIR COMMAND
  ${compile} -isystem ${BUSYTIME_NVML_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/nvml.cpp)

busytime_add_test(metrics_test SOURCES metrics_test.cpp)
target_include_directories(metrics_test SYSTEM BEFORE PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})
target_compile_definitions(metrics_test PRIVATE REAL_CUPTI="${BUSYTIME_CUPTI_LIBRARY}")

busytime_add_test(call_parameters_test SOURCES parameters_test.cpp)
target_include_directories(call_parameters_test SYSTEM BEFORE PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})

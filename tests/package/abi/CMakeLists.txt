# The headers include none of NVIDIA's, so what they repeat of them is checked here.
foreach(part IN ITEMS driver cupti_calls cupti_records pm_sampling nvtx)
  package_test(matches_toolkit:${part} LABELS toolkit COMMAND
    ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${include_dir} ${strict}
    -isystem ${BUSYTIME_CUPTI_INCLUDE_DIR} ${toolkit_includes}
    ${CMAKE_CURRENT_SOURCE_DIR}/${part}.cpp)
endforeach()

# Not every installation of the toolkit has nvml.h.
find_path(BUSYTIME_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
package_test(matches_toolkit:nvml LABELS toolkit NEEDS BUSYTIME_NVML_INCLUDE_DIR COMMAND
  ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${include_dir} ${strict}
  -isystem ${BUSYTIME_NVML_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/nvml.cpp)

busytime_add_test(metrics_test SOURCES metrics_test.cpp)
target_include_directories(metrics_test SYSTEM BEFORE PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})
target_compile_definitions(metrics_test PRIVATE REAL_CUPTI="${BUSYTIME_CUPTI_LIBRARY}")

busytime_add_test(call_parameters_test SOURCES parameters_test.cpp)
target_include_directories(call_parameters_test SYSTEM BEFORE PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})

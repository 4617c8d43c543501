# gpu_figure_tests traces itself. gpu_process_tests runs the scenarios of gpu_scenarios, each in a
# process of its own. Both hold busytime against the kernels in rig/, which time themselves.
#
# Left out unless asked for:
#   GPU_TEST_MANAGED_MEMORY=1 gpu_process_tests "[managed]"
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# These tests compare times, and some need the host to keep ahead of the GPU.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
busytime_strip_programs()

add_library(gpu_misuses STATIC rig/misuses.cu)
target_link_libraries(gpu_misuses PUBLIC CUDA::cudart_static PRIVATE busytime_warnings)

add_library(gpu_rig STATIC rig/kernels.cu rig/limited_kernels.cu rig/libraries.cu rig/jit.cpp
            rig/per_thread.cpp rig/plants.cpp rig/repeat.cu)
target_link_libraries(gpu_rig PUBLIC busytime::compiled CUDA::cudart_static
                      PRIVATE busytime_warnings)

add_library(gpu_device_launch STATIC rig/device_launch.cu)
set_target_properties(gpu_device_launch PROPERTIES CUDA_SEPARABLE_COMPILATION ON
                      CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_link_libraries(gpu_device_launch PRIVATE busytime_warnings)
target_link_libraries(gpu_rig PUBLIC gpu_device_launch)

add_executable(gpu_late_host modules/late_host.cpp)
add_library(gpu_late_plugin MODULE modules/late_plugin.cpp)
target_link_libraries(gpu_late_host PRIVATE CUDA::cudart_static busytime_warnings)
target_link_libraries(gpu_late_plugin PRIVATE busytime::compiled CUDA::cudart_static
                      busytime_warnings)

add_library(gpu_annotated SHARED modules/annotated.cpp)
add_library(gpu_nvtx_tool MODULE modules/nvtx_tool.cpp)
foreach(module gpu_annotated gpu_nvtx_tool)
  target_link_libraries(${module} PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS} busytime_warnings)
endforeach()

busytime_glob(scenarios scenarios/*.cpp)
add_executable(gpu_scenarios ${scenarios})
target_link_libraries(gpu_scenarios PRIVATE gpu_rig gpu_annotated nlohmann_json::nlohmann_json
                      busytime_warnings)
target_include_directories(gpu_scenarios SYSTEM PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})
# Debuggers run it, so it keeps its symbols.
set_target_properties(gpu_scenarios PROPERTIES LINK_OPTIONS "")

busytime_glob(figures figures/*.cpp)
# Odd work leaves its traces in the process, so it runs last.
list(FILTER figures EXCLUDE REGEX odd_work)
list(APPEND figures figures/odd_work.cpp)
busytime_add_test(gpu_figure_tests GPU SOURCES ${figures} LIBRARIES gpu_rig gpu_misuses OpenMP::OpenMP_CXX
                  SKIPPABLE own_buffers many_streams)
busytime_glob(processes processes/*.cpp)
busytime_add_test(gpu_process_tests GPU SOURCES ${processes}
                  LIBRARIES CUDA::toolkit nlohmann_json::nlohmann_json)
add_dependencies(gpu_figure_tests gpu_scenarios)
add_dependencies(gpu_process_tests gpu_scenarios gpu_nvtx_tool gpu_late_host gpu_late_plugin)

# Each program is compiled as one file, so that Catch2 and nlohmann/json are parsed once for it.
set_target_properties(gpu_scenarios gpu_figure_tests gpu_process_tests PROPERTIES
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(gpu_c_interface c_interface.c)
target_compile_definitions(gpu_c_interface PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(gpu_c_interface PRIVATE busytime::compiled CUDA::cudart_static
                      busytime_warnings)
add_test(NAME gpu_c_interface COMMAND gpu_c_interface)
set_tests_properties(gpu_c_interface PROPERTIES LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77)

if(TARGET CUDA::cublas)
  add_library(gpu_blas MODULE modules/blas.cpp)
  target_link_libraries(gpu_blas PRIVATE CUDA::cublas busytime_warnings)
  add_dependencies(gpu_scenarios gpu_blas)
endif()

# Some tests are hidden from Catch2's default run and registered alone: the long ones, and those
# that may lack a tool, a library or a kind of GPU.
function(add_hidden_test program tag)
  add_test(NAME gpu_${tag} COMMAND ${program} [${tag}])
  set_tests_properties(gpu_${tag} PROPERTIES LABELS gpu RUN_SERIAL ON TIMEOUT 300
                       SKIP_RETURN_CODE 77)
endfunction()
foreach(tag cublas overlap peer if while spoilt context_events cache what_if)
  add_hidden_test(gpu_figure_tests ${tag})
endforeach()
foreach(tag ncu sanitizer gdb nsys nsys_report occupancy soak churn finalize_cycles records_cycles
            leak_cap leak_soak unmarked)
  add_hidden_test(gpu_process_tests ${tag})
endforeach()

add_subdirectory(usage)

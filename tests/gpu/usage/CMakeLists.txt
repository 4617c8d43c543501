# gpu_usage_tests traces itself with counters, energy, memory and the host's time on.
# gpu_usage_planted runs the same kernels in a process of its own. gpu_usage_cost is no test: it
# measures what the sources that the environment switches on cost.
add_library(gpu_usage_kernels STATIC kernels.cu)
target_include_directories(gpu_usage_kernels PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(gpu_usage_kernels PUBLIC busytime::compiled CUDA::cudart_static
                      PRIVATE busytime_warnings)

foreach(program planted cost)
  add_executable(gpu_usage_${program} ${program}.cpp)
  target_link_libraries(gpu_usage_${program} PRIVATE gpu_usage_kernels busytime_warnings)
endforeach()

busytime_add_test(gpu_usage_tests GPU LIBRARIES gpu_usage_kernels gpu_misuses nlohmann_json::nlohmann_json
  SOURCES counters.cpp energy.cpp fit.cpp host.cpp memory.cpp
  SKIPPABLE counters energy host)
add_hidden_test(gpu_usage_tests ncu_counters)
add_dependencies(gpu_usage_tests gpu_usage_planted)
set_target_properties(gpu_usage_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

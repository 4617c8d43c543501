find_package(nlohmann_json REQUIRED)
find_package(Python3 3.10 COMPONENTS Interpreter)

# Benchmarks are built with the optimisation of the build type.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

add_library(busytime_bench_loads SHARED loads.cpp kernels.cu)
target_link_libraries(busytime_bench_loads PRIVATE
  busytime::busytime busytime_warnings nlohmann_json::nlohmann_json)

add_executable(busytime_bench_worker worker.cpp)
target_include_directories(busytime_bench_worker SYSTEM PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})
target_link_libraries(busytime_bench_worker PRIVATE
  busytime::compiled busytime_warnings busytime_bench_loads)

if(Python3_FOUND)
  add_custom_target(benchmark USES_TERMINAL
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
            --bin $<TARGET_FILE_DIR:busytime_bench_worker> --nvcc ${CMAKE_CUDA_COMPILER})
endif()

add_executable(busytime_bench_analysis analysis.cpp)
target_link_libraries(busytime_bench_analysis PRIVATE busytime::busytime busytime_warnings)
set_target_properties(busytime_bench_analysis PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(busytime_bench_job job.cpp)
target_link_libraries(busytime_bench_job PRIVATE busytime::compiled busytime_warnings)
set_target_properties(busytime_bench_job PROPERTIES CXX_VISIBILITY_PRESET hidden)

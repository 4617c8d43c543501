find_package(nlohmann_json REQUIRED)

add_library(engine_fake_gpu SHARED fake/gpu.cpp fake/buffers.cpp fake/faults.cpp)
target_include_directories(engine_fake_gpu SYSTEM PUBLIC
                           ${BUSYTIME_CUPTI_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(engine_fake_gpu PRIVATE busytime_warnings)
# The stress tests send millions of kernels through it.
target_compile_options(engine_fake_gpu PRIVATE -O1)

# In folders of their own, so that no other program in bin/ takes them for the real ones.
add_library(engine_fake_driver MODULE fake/driver.cpp)
add_library(engine_fake_cupti MODULE fake/cupti.cpp fake/cupti_v2.cpp fake/pm_sampling.cpp)
add_library(engine_fake_nvml MODULE fake/nvml.cpp)
set_target_properties(engine_fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(engine_fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
foreach(fake engine_fake_driver engine_fake_cupti engine_fake_nvml)
  target_include_directories(${fake} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${fake} PRIVATE engine_fake_gpu busytime_warnings ${CMAKE_DL_LIBS})
  set_target_properties(${fake} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/engine_fakes)
endforeach()
# A file that can't be loaded ends the loader's search, also on a machine that has a driver.
file(WRITE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/engine_no_driver/libcuda.so.1 "")
file(WRITE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/engine_no_nvml/libnvidia-ml.so.1 "")

busytime_glob(scenarios program/*.cpp)
add_executable(engine_program ${scenarios})
target_link_libraries(engine_program PRIVATE busytime::compiled busytime_warnings engine_fake_gpu)

add_library(engine_plugin MODULE plugin.cpp)
target_link_libraries(engine_plugin PRIVATE busytime::busytime busytime_warnings)

busytime_glob(tests *_test.cpp)
busytime_add_test(engine_test
  SOURCES rig.cpp allocations.cpp ${tests}
  LIBRARIES busytime::compiled engine_fake_gpu nlohmann_json::nlohmann_json
  SKIPPABLE forks main_thread_exit many_threads proc leak_cap
  SHARDS 4)
set_tests_properties(engine_test PROPERTIES COST 60)  # the longest test starts first
# These parse a recording while it grows, which takes ever longer if they are short of CPU time.
set_tests_properties(engine_test:proc PROPERTIES RUN_SERIAL ON)
add_dependencies(engine_test engine_program engine_fake_driver engine_fake_cupti engine_fake_nvml
                 engine_plugin)
target_compile_definitions(engine_test PRIVATE REAL_CUPTI="${BUSYTIME_CUPTI_LIBRARY}")
# Catch2 and nlohmann/json are compiled once per program, not once per file.
set_target_properties(engine_program engine_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(launcher ${PROJECT_SOURCE_DIR}/tests/gpu/rig/device_launch.cu)
add_custom_command(OUTPUT device_launch.cubin DEPENDS ${launcher}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -arch=sm_90 -rdc=true -dlink -cubin ${launcher}
          -o device_launch.cubin)
target_sources(engine_test PRIVATE device_launch.cubin)
target_compile_definitions(engine_test PRIVATE
                           DEVICE_LAUNCH_CUBIN="${CMAKE_CURRENT_BINARY_DIR}/device_launch.cubin")

foreach(file main toolkit)
  add_library(engine_link_${file} OBJECT link_order/${file}.cpp)
  target_include_directories(engine_link_${file} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(engine_link_${file} PRIVATE cxx_std_17)
  target_link_libraries(engine_link_${file} PRIVATE busytime_warnings)
endforeach()
target_include_directories(engine_link_toolkit SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
foreach(order "main;toolkit" "toolkit;main")
  list(GET order 0 first)
  list(GET order 1 second)
  add_executable(engine_${first}_first $<TARGET_OBJECTS:engine_link_${first}>
                 $<TARGET_OBJECTS:engine_link_${second}>)
  target_link_libraries(engine_${first}_first PRIVATE busytime::busytime)
  add_test(NAME link_order:${first}_first COMMAND engine_${first}_first)
  set_tests_properties(link_order:${first}_first PROPERTIES LABELS engine)
endforeach()

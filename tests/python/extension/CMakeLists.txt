# An extension that uses the installed package, and the fake GPU that it launches on.
cmake_minimum_required(VERSION 3.22)
project(extension CXX)
find_package(busytime REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_path(cupti_headers cupti.h REQUIRED
          PATHS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)

set(fake ../../engine/fake)
add_library(gpu SHARED ${fake}/gpu.cpp ${fake}/buffers.cpp ${fake}/faults.cpp)
target_include_directories(gpu SYSTEM PUBLIC ${cupti_headers})
target_link_libraries(gpu PUBLIC busytime::busytime)

add_library(cuda SHARED ${fake}/driver.cpp)
add_library(cupti_objects OBJECT ${fake}/cupti.cpp ${fake}/cupti_v2.cpp ${fake}/pm_sampling.cpp)
set_target_properties(cupti_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(fake_cupti MODULE $<TARGET_OBJECTS:cupti_objects>)
add_library(nvidia-ml MODULE ${fake}/nvml.cpp)
add_library(extension MODULE extension.cpp)
set_target_properties(cuda nvidia-ml PROPERTIES SUFFIX .so.1)
foreach(module cuda nvidia-ml cupti_objects fake_cupti extension)
  target_link_libraries(${module} PRIVATE gpu)
endforeach()

# Profilers with the names of the real ones, and a copy of the fake CUPTI for them.
add_library(cupti_of_profiler SHARED)
target_link_libraries(cupti_of_profiler PRIVATE cupti_objects gpu)
foreach(profiler kineto stranger xla)
  add_library(${profiler} MODULE profiler.cpp)
  string(TOUPPER AS_${profiler} macro)
  target_compile_definitions(${profiler} PRIVATE ${macro})
  target_link_libraries(${profiler} PRIVATE gpu ${CMAKE_DL_LIBS})
endforeach()
target_link_libraries(kineto PRIVATE cupti_of_profiler)
target_link_libraries(stranger PRIVATE cupti_of_profiler)
set_target_properties(kineto stranger PROPERTIES OUTPUT_NAME torch_cpu)
set_target_properties(stranger PROPERTIES LIBRARY_OUTPUT_DIRECTORY stranger)
set_target_properties(xla PROPERTIES PREFIX "" OUTPUT_NAME xla_cuda_plugin)
add_custom_command(TARGET xla POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:xla> libjax_common.so
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:xla> libproton.so)
# It only makes CUPTI look loaded.
add_library(cupti SHARED $<TARGET_OBJECTS:cupti_objects>)
target_link_libraries(cupti PRIVATE gpu)
set_target_properties(cupti PROPERTIES SUFFIX .so.13 LIBRARY_OUTPUT_DIRECTORY stranger)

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
add_library(fake_cupti MODULE ${fake}/cupti.cpp ${fake}/pm_sampling.cpp)
add_library(nvidia-ml MODULE ${fake}/nvml.cpp)
add_library(extension MODULE extension.cpp)
set_target_properties(cuda nvidia-ml PROPERTIES SUFFIX .so.1)
foreach(module cuda nvidia-ml fake_cupti extension)
  target_link_libraries(${module} PRIVATE gpu)
endforeach()

# module.cpp, compiled in each way once, and linked into the programs and plugins that
# one_engine_test runs.
find_package(nlohmann_json REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CUDA_FLAGS_RELEASE "")  # nvcc warns of a second -O
add_custom_target(package_modules)

add_library(package_registry SHARED registry.cpp)
add_library(package_host OBJECT host.cpp)
target_link_libraries(package_registry PRIVATE busytime_warnings)
target_link_libraries(package_host PRIVATE busytime_warnings)

# Sets <name> to the object file of module.cpp under some options. Unless those optimise, every
# inline function remains a symbol that the linker can confuse with another module's.
function(compile name source)
  add_library(package_${name} OBJECT ${source})
  target_compile_options(package_${name} PRIVATE -O0 ${ARGN})
  target_link_libraries(package_${name} PRIVATE busytime::busytime busytime_warnings)
  set(${name} $<TARGET_OBJECTS:package_${name}> PARENT_SCOPE)
endfunction()

# The toolchain matrix compiles the engine where a cheaper module serves otherwise.
set(optimised -O0)
set(nvcc_mode -DBUSYTIME_COMPILED)
set(nvcc_engine busytime::compiled)
if(BUSYTIME_TEST_TOOLCHAINS)
  set(optimised -O2)
  set(nvcc_mode "")
  set(nvcc_engine "")
endif()

compile(plain module.cpp -ffunction-sections -fdata-sections)
compile(hidden module.cpp ${optimised} -fvisibility=hidden -fno-exceptions -fno-rtti)
compile(old_strings module.cpp -D_GLIBCXX_USE_CXX11_ABI=0)
compile(scopes module.cpp -DSCOPES_ONLY)
compile(per_thread module.cpp -DSCOPES_ONLY -DCUDA_API_PER_THREAD_DEFAULT_STREAM)
compile(disabled module.cpp -DBUSYTIME_DISABLE)
compile(results module.cpp -DRESULTS_ONLY)
compile(results_old_strings module.cpp -DRESULTS_ONLY -D_GLIBCXX_USE_CXX11_ABI=0)
compile(later module.cpp -DRESULTS_ONLY -include ${CMAKE_CURRENT_SOURCE_DIR}/later_release.hpp)
compile(later_engine other_engine.cpp -DNOTE_TYPE=100000)
compile(earlier_engine other_engine.cpp -DNOTE_TYPE=1)
compile(earlier earlier_module.cpp)
compile(nvcc module.cu ${nvcc_mode})

function(link_module target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;LIBRARIES")
  target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed ${arg_OPTIONS})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} package_registry busytime::busytime)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  add_dependencies(package_modules ${target})
endfunction()

# library(<name> <object>... [OPTIONS <linker option>...] [LIBRARIES <target>...])
function(library name)
  add_library(module_${name} SHARED)
  link_module(module_${name} ${ARGN})
endfunction()

# The same for an executable, which exports no symbols unless told to.
function(program name)
  add_executable(host_${name} $<TARGET_OBJECTS:package_host>)
  link_module(host_${name} ${ARGN})
endfunction()

set(version_script LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/nothing_exported.map)
library(plain ${plain})
library(hidden ${hidden})
library(version_script ${plain} OPTIONS ${version_script})
library(gc_sections ${plain} OPTIONS ${version_script} LINKER:--gc-sections -s)
library(old_strings ${old_strings})
foreach(name scopes results results_old_strings later later_engine earlier earlier_engine)
  library(${name} ${${name}})
endforeach()
library(static_cudart ${nvcc} LIBRARIES CUDA::cudart_static ${nvcc_engine})
library(shared_cudart ${nvcc} LIBRARIES CUDA::cudart ${nvcc_engine})

program(empty)
program(plain ${plain})
program(scopes ${scopes})
program(rdynamic ${plain} OPTIONS -rdynamic)
program(gc_sections ${plain} ${hidden} OPTIONS LINKER:--gc-sections -s)
program(mixed_files ${scopes} ${per_thread} ${plain} ${hidden} ${disabled})
program(disabled_first ${disabled} ${per_thread} ${plain})
program(mixed_releases ${later} ${plain})
program(linked ${scopes} LIBRARIES module_plain module_hidden module_version_script)
program(linked_old_strings ${plain} LIBRARIES module_old_strings)

busytime_add_test(one_engine_test
  SOURCES one_engine_test.cpp compiled_test.cpp other_releases_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json)
set_target_properties(one_engine_test PROPERTIES UNITY_BUILD ON)
add_dependencies(one_engine_test package_modules)

add_executable(host_default_streams default_streams.cpp ${scopes} ${per_thread})
link_module(host_default_streams LIBRARIES busytime_warnings)

add_executable(host_c ../consumer/main.c ${plain})
link_module(host_c OPTIONS LINKER:--gc-sections LIBRARIES busytime_warnings)

include(compiled.cmake)
if(BUSYTIME_TEST_TOOLCHAINS)
  include(toolchains.cmake)
endif()

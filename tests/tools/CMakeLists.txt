if(NOT TARGET busytime-run)
  return()
endif()
find_package(nlohmann_json REQUIRED)
busytime_strip_programs()

# Programs to run under the launcher. The first two know nothing of busytime.
add_executable(tools_fill fill.cu)
add_executable(tools_plain host_program.cpp)
add_executable(tools_with_scopes host_program.cpp)
add_executable(tools_with_engine host_program.cpp)
target_compile_definitions(tools_with_scopes PRIVATE WITH_SCOPES)
target_compile_definitions(tools_with_engine PRIVATE WITH_SCOPES WITH_ENGINE)
set(programs tools_fill tools_plain tools_with_scopes tools_with_engine)
add_library(tools_kernel OBJECT kernel.cu)
foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE busytime::busytime busytime_warnings tools_kernel)
endforeach()
target_link_libraries(tools_with_engine PRIVATE busytime::compiled)
configure_file(model.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tools_model.py COPYONLY)
configure_file(workloads.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tools_workloads.py COPYONLY)
configure_file(detaching.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tools_detaching.py COPYONLY)
configure_file(../benchmarks/launcher_cost.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)

busytime_add_test(tools_tests SOURCES launcher.cpp injection.cpp job.cpp
                  LIBRARIES nlohmann_json::nlohmann_json)
busytime_add_test(tools_gpu_tests SOURCES gpu.cpp unmodified.cpp
                  LIBRARIES nlohmann_json::nlohmann_json GPU)
busytime_add_test(tools_pytorch_tests SOURCES pytorch.cpp
                  LIBRARIES nlohmann_json::nlohmann_json GPU)
busytime_add_test(tools_frameworks_tests SOURCES frameworks.cpp
                  LIBRARIES nlohmann_json::nlohmann_json GPU)
foreach(tag detach cycles)
  add_test(NAME tools_pytorch_${tag} COMMAND tools_pytorch_tests [${tag}])
  set_tests_properties(tools_pytorch_${tag} PROPERTIES LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77)
endforeach()
add_dependencies(tools_tests busytime-report)
foreach(test tools_tests tools_gpu_tests tools_pytorch_tests tools_frameworks_tests)
  add_dependencies(${test} busytime-run ${programs})
endforeach()

if(TARGET engine_fake_gpu)
  add_executable(tools_on_fake_gpu host_program.cpp fake_device.cpp)
  target_link_libraries(tools_on_fake_gpu PRIVATE
                        busytime::busytime busytime_warnings engine_fake_gpu)
  busytime_add_test(tools_fake_gpu_tests SOURCES unmodified.cpp
                    LIBRARIES nlohmann_json::nlohmann_json)
  target_compile_definitions(tools_fake_gpu_tests PRIVATE FAKE_GPU)
  add_dependencies(tools_fake_gpu_tests
                   busytime-run tools_on_fake_gpu engine_fake_driver engine_fake_cupti)
endif()

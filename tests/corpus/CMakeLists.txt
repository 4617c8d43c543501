# The programs that the findings are scored on; see docs/findings.md. collect.py runs them on a GPU.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-g1> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g1>)

foreach(build ptx native)
  add_library(corpus_${build} OBJECT programs/equation_of_state.cu)
  target_compile_definitions(corpus_${build} PRIVATE CORPUS_BUILD=equation_of_state_${build})
  target_link_libraries(corpus_${build} PRIVATE busytime_warnings)
endforeach()
set_target_properties(corpus_ptx PROPERTIES CUDA_ARCHITECTURES 75-virtual)

busytime_glob(programs programs/*.cpp)
add_executable(corpus ${programs} programs/kernels.cu programs/thrust_sort.cu)
target_link_libraries(corpus PRIVATE corpus_ptx corpus_native CUDA::cudart_static Threads::Threads
                      ${CMAKE_DL_LIBS} busytime_warnings)
set_target_properties(corpus PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

busytime_strip_programs()
add_executable(corpus_replay replay.cpp)
target_link_libraries(corpus_replay PRIVATE busytime::compiled busytime_warnings)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME corpus_test COMMAND Python3::Interpreter -B
         ${CMAKE_CURRENT_SOURCE_DIR}/recorded_test.py $<TARGET_FILE:corpus_replay>)
set_tests_properties(corpus_test PROPERTIES LABELS corpus TIMEOUT 900)

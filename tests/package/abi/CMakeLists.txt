# The headers include none of NVIDIA's, so what they repeat of them is checked here.
foreach(part IN ITEMS driver cupti_calls cupti_records nvtx)
  package_test(matches_toolkit:${part} LABELS toolkit COMMAND
    ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${include_dir} ${strict}
    -isystem ${BUSYTIME_CUPTI_INCLUDE_DIR} ${toolkit_includes}
    ${CMAKE_CURRENT_SOURCE_DIR}/${part}.cpp)
endforeach()

busytime_add_test(call_parameters_test SOURCES parameters_test.cpp)
target_include_directories(call_parameters_test SYSTEM BEFORE PRIVATE ${BUSYTIME_CUPTI_INCLUDE_DIR})

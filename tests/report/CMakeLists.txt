find_package(nlohmann_json REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_library(report_samples STATIC samples.cpp large_samples.cpp usage_samples.cpp)
target_link_libraries(report_samples PRIVATE busytime::busytime busytime_warnings)

busytime_add_test(report_test
  SOURCES files_test.cpp findings_test.cpp json_test.cpp prometheus_test.cpp short_text_test.cpp
    tables_test.cpp text_test.cpp usage_test.cpp wire_test.cpp
  LIBRARIES report_samples nlohmann_json::nlohmann_json)

# Other people's parsers, and a browser, read the files that this program writes.
add_executable(write_samples write_samples.cpp)
target_link_libraries(write_samples PRIVATE report_samples busytime::busytime busytime_warnings)
foreach(script formats locale page)
  add_test(NAME report_${script}_test COMMAND Python3::Interpreter -B
    ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py $<TARGET_FILE:write_samples>)
  set_tests_properties(report_${script}_test PROPERTIES
    LABELS report SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

if(TARGET busytime-report)
  add_test(NAME report_tool_test COMMAND Python3::Interpreter -B
    ${CMAKE_CURRENT_SOURCE_DIR}/tool_test.py $<TARGET_FILE:write_samples> $<TARGET_FILE:busytime-report>)
  set_tests_properties(report_tool_test PROPERTIES LABELS report TIMEOUT 900)
endif()

# So that the writers, Catch2 and nlohmann/json are compiled once, not once per file.
set_target_properties(report_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

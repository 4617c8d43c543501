find_package(nlohmann_json REQUIRED)

busytime_add_test(analysis_test
  SOURCES test_analyzer.cpp simulator.cpp delivery.cpp model.cpp
          properties.cpp causes.cpp graphs.cpp xla_graphs.cpp summaries.cpp faults.cpp limits.cpp recording.cpp
          real_runs.cpp concurrency.cpp streams.cpp green_contexts.cpp
          unrecorded.cpp account.cpp intervals.cpp usage_notes.cpp usage_properties.cpp
          usage_samples.cpp usage_host.cpp unified_memory.cpp
          collectives.cpp jobs.cpp steps.cpp time_slices.cpp what_if.cpp stakes.cpp slow_calls.cpp estimates.cpp
  LIBRARIES nlohmann_json::nlohmann_json)
# The tests' types hold the library's hidden ones.
set_target_properties(analysis_test PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(analysis_test PRIVATE BUSYTIME_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# So that replay() and the writers are not compiled again in each file that calls them.
target_link_libraries(analysis_test PRIVATE busytime::compiled)
# The first source holds the analysis, where most of the run time goes. Being linked first, its
# optimised copies of inline functions serve the other files too.
get_target_property(sources analysis_test SOURCES)
list(GET sources 0 analyzer_source)
set_source_files_properties(${analyzer_source} PROPERTIES COMPILE_OPTIONS -O1)

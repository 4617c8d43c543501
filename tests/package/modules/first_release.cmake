# Modules built against the headers of release 0.1.0, for first_release_test.cpp. The headers come
# from git, so a shallow clone or an archive has none, and the tests are skipped.
set(first_commit 143a9a9d6c200277ff5078e6d637d1d8f03b4ec7)
set(first_dir ${CMAKE_CURRENT_BINARY_DIR}/first_release)
if(NOT EXISTS ${first_dir}/include)
  execute_process(COMMAND git archive --output ${first_dir}.tar ${first_commit} include
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT ${first_dir}.tar DESTINATION ${first_dir})
endif()

compile(first module.cpp)
compile(first_scopes module.cpp -DSCOPES_ONLY)
foreach(target package_first package_first_scopes)
  target_include_directories(${target} BEFORE PRIVATE ${first_dir}/include)
endforeach()

library(first ${first})
library(first_scopes ${first_scopes})
program(gpu_first ${first} LIBRARIES c_fake_gpu)
program(gpu_current ${declarations} LIBRARIES c_fake_gpu busytime::compiled)
program(gpu_first_links_current ${first} LIBRARIES c_fake_gpu module_plain)
program(gpu_current_links_first ${plain} LIBRARIES c_fake_gpu module_first)
program(gpu_first_then_current ${first} ${plain} ${first_scopes} ${declarations}
        LIBRARIES c_fake_gpu busytime::compiled)
program(gpu_current_then_first ${plain} ${first} ${scopes} ${first_scopes} LIBRARIES c_fake_gpu)

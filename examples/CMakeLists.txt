foreach(example first sort causes graphs service usage)
  add_executable(${example} ${example}.cu)
  target_link_libraries(${example} PRIVATE busytime::compiled busytime_warnings)
endforeach()

target_compile_definitions(sort PRIVATE
  SORT_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/sort.recording")

add_subdirectory(launcher)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/report/CMakeLists.txt)
  add_subdirectory(report)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cu guide/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE busytime::compiled busytime_warnings)
endforeach()

target_compile_definitions(sort PRIVATE
  SORT_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/sort.recording")

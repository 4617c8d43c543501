# It needs nothing of Kokkos to build.
add_library(busytime_kokkos MODULE kokkos.cpp)
target_link_libraries(busytime_kokkos PRIVATE busytime::compiled busytime_warnings)
set_target_properties(busytime_kokkos PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(busytime_kokkos PRIVATE LINKER:-z,nodelete)

if(BUSYTIME_INSTALL)
  install(TARGETS busytime_kokkos LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/busytime)
endif()

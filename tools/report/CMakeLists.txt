add_executable(busytime-report main.cpp input.cpp job.cpp json.cpp members.cpp reader.cpp)
target_link_libraries(busytime-report PRIVATE busytime::compiled busytime_warnings)

if(BUSYTIME_INSTALL)
  install(TARGETS busytime-report)
endif()

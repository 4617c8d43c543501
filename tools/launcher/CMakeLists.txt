set(library_dir ${CMAKE_INSTALL_LIBDIR}/busytime)
file(RELATIVE_PATH from_launcher ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/busytime)

add_library(busytime_injection MODULE
  injection/injection.cpp injection/ending_signals.cpp injection/exit_hook.cpp
  injection/listener.cpp)
target_link_libraries(busytime_injection PRIVATE
  busytime_sharing busytime::compiled busytime_warnings rt)
target_link_options(busytime_injection PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/injection/injection.map LINKER:-z,nodelete)
set_property(TARGET busytime_injection PROPERTY LINK_DEPENDS
  ${CMAKE_CURRENT_SOURCE_DIR}/injection/injection.map)

add_executable(busytime_witness witness_main.cpp)
set_target_properties(busytime_witness PROPERTIES OUTPUT_NAME signal-witness)
target_link_libraries(busytime_witness PRIVATE busytime::busytime busytime_warnings)

add_executable(busytime-run main.cpp command_line.cpp process.cpp)
target_link_libraries(busytime-run PRIVATE busytime::busytime busytime_warnings)
target_compile_definitions(busytime-run PRIVATE
  BUSYTIME_INJECTION_NAME="$<TARGET_FILE_NAME:busytime_injection>"
  BUSYTIME_WITNESS_NAME="$<TARGET_FILE_NAME:busytime_witness>"
  BUSYTIME_INJECTION_DIR="${from_launcher}")
add_dependencies(busytime-run busytime_injection busytime_witness)
configure_file(startup/sitecustomize.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/startup/sitecustomize.py
               COPYONLY)

if(BUSYTIME_INSTALL)
  install(FILES startup/sitecustomize.py DESTINATION ${library_dir}/startup)
  install(TARGETS busytime-run)
  install(TARGETS busytime_injection LIBRARY DESTINATION ${library_dir})
  install(TARGETS busytime_witness RUNTIME DESTINATION ${library_dir})
endif()

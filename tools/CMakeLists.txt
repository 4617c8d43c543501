add_subdirectory(sharing)
add_subdirectory(launcher)
add_subdirectory(report)

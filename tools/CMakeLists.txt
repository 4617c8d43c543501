add_subdirectory(launcher)
add_subdirectory(report)

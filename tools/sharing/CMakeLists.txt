# Linked into the injection library and into the Python package.
add_library(busytime_sharing STATIC EXCLUDE_FROM_ALL
  sharing.cpp guest.cpp record_copier.cpp lookups.cpp stranger.cpp)
target_link_libraries(busytime_sharing PRIVATE busytime::busytime busytime_warnings)
set_target_properties(busytime_sharing PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
set_source_files_properties(lookups.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")

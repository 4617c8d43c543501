# The extension module of the Python package. pyproject.toml builds it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.SABIModule)

# From pip's packages where pip builds this, and from the toolkit otherwise.
foreach(header cuda_occupancy.h nvtx3/nvToolsExt.h)
  string(MAKE_C_IDENTIFIER BUSYTIME_FOLDER_OF_${header} folder)
  find_path(${folder} ${header} NO_CACHE PATH_SUFFIXES nvidia/cu13/include PATHS /usr/local/cuda/include)
  if(${folder})
    target_include_directories(busytime_engine SYSTEM PRIVATE ${${folder}})
  endif()
endforeach()

Python_add_library(_native MODULE USE_SABI 3.10 WITH_SOABI
                   native/module.cpp native/scopes.cpp native/calls.cpp native/contexts.cpp
                   native/collections.cpp native/series.cpp native/modules.cpp native/reports.cpp)
target_link_libraries(_native PRIVATE busytime_sharing busytime::compiled busytime_warnings)
set_target_properties(_native PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
install(TARGETS _native LIBRARY DESTINATION .)

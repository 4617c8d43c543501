# Defines busytime::compiled: the engine as a static library, built in the consumer's own build and
# only if something links it. The installed package runs this too.
cmake_policy(VERSION 3.22...3.31)

# The usual case: a library target, in a language that the project has enabled.
function(_busytime_add_engine_library source)
  add_library(busytime_engine STATIC EXCLUDE_FROM_ALL ${source})
  target_link_libraries(busytime_engine PRIVATE busytime::busytime)
  set_target_properties(busytime_engine PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    UNITY_BUILD OFF CUDA_SEPARABLE_COMPILATION OFF)
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set_source_files_properties(${source} PROPERTIES LANGUAGE CUDA)
    if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
      set_target_properties(busytime_engine PROPERTIES CUDA_ARCHITECTURES OFF)
    endif()
  endif()
  target_link_libraries(busytime::compiled INTERFACE busytime_engine)
endfunction()

# For a C or Fortran project. C++ can be enabled only from the directory that links the program, and
# not from a subdirectory or a function, so this calls the C++ compiler itself.
function(_busytime_add_engine_command source)
  set(compiler ${CMAKE_CXX_COMPILER})
  if(NOT compiler)
    separate_arguments(compiler UNIX_COMMAND "$ENV{CXX}")
  endif()
  if(NOT compiler)
    set(compiler c++)
  endif()
  set(archiver ${CMAKE_AR})
  if(NOT archiver)
    set(archiver ar)
  endif()
  separate_arguments(flags UNIX_COMMAND "$ENV{CXXFLAGS} ${CMAKE_CXX_FLAGS}")
  set(includes $<TARGET_PROPERTY:busytime::busytime,INTERFACE_INCLUDE_DIRECTORIES>)
  set(macros $<TARGET_PROPERTY:busytime::busytime,INTERFACE_COMPILE_DEFINITIONS>)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/busytime_engine.o)
  set(archive ${CMAKE_CURRENT_BINARY_DIR}/libbusytime_engine.a)
  add_custom_command(OUTPUT ${archive} DEPENDS ${source} DEPFILE ${archive}.d
    COMMAND ${compiler} -std=c++17 -O2 -fPIC -fvisibility=hidden ${flags}
            "-isystem$<JOIN:${includes},;-isystem>" "$<$<BOOL:${macros}>:-D$<JOIN:${macros},;-D>>"
            -MD -MT ${archive} -MF ${archive}.d -c ${source} -o ${object}
    COMMAND ${archiver} rcs ${archive} ${object}
    COMMENT "Building busytime's engine" COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(busytime_engine DEPENDS ${archive})
  add_dependencies(busytime::compiled busytime_engine)
  target_link_libraries(busytime::compiled INTERFACE ${archive} stdc++ m dl)
endfunction()

function(busytime_add_compiled source version)
  if(TARGET busytime::compiled OR NOT EXISTS ${source})
    return()
  endif()
  # Imported, so that a library which links it can be exported without exporting the engine.
  add_library(busytime::compiled INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(busytime::compiled INTERFACE BUSYTIME_COMPILED)
  # A program finds the engine through an ELF note and may use none of its symbols. The linker would
  # then leave it in the archive.
  string(REGEX REPLACE "^([0-9]+)\\.([0-9]+).*" "busytime_engine_v\\1_\\2" entry ${version})
  target_link_libraries(busytime::compiled INTERFACE -Wl,--undefined=${entry})
  if(CMAKE_CXX_COMPILER_LOADED OR CMAKE_CUDA_COMPILER_LOADED)
    _busytime_add_engine_library(${source})
  else()
    _busytime_add_engine_command(${source})
  endif()
  target_link_libraries(busytime::compiled INTERFACE busytime::busytime)
endfunction()

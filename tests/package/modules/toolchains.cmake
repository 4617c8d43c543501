# Modules from other compilers and from link-time optimisation. Each compiles the engine again.
compile(lto module.cpp -O2 -flto)
compile(lto_scopes module.cpp -O2 -flto -DSCOPES_ONLY)
library(lto ${lto} ${lto_scopes} OPTIONS -flto=auto)
program(lto ${lto_scopes} ${lto} OPTIONS -flto=auto LINKER:--gc-sections)
package_test(one_engine_test:lto COMMAND one_engine_test [lto])

if(BUSYTIME_CLANG)
  set(clang ${BUSYTIME_CLANG} -std=c++17 -fPIC -I${include_dir} ${strict})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/module.cpp)
  add_custom_command(OUTPUT clang.o COMMAND ${clang} -c ${source} -o clang.o
    DEPENDS module.cpp module.hpp ${headers})
  set(clang_lto ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libmodule_clang_lto.so)
  add_custom_command(OUTPUT ${clang_lto}
    COMMAND ${clang} -O1 -flto -shared -Wl,--gc-sections ${source} -o ${clang_lto}
    DEPENDS module.cpp module.hpp ${headers})
  add_custom_target(package_clang DEPENDS clang.o ${clang_lto})
  library(clang clang.o)
  program(clang_and_gcc clang.o ${plain})
  add_dependencies(module_clang package_clang)
  add_dependencies(host_clang_and_gcc package_clang)
endif()
package_test(one_engine_test:clang NEEDS BUSYTIME_CLANG COMMAND one_engine_test [clang])

# Modules that link busytime::compiled, for compiled_test.cpp.
compile(declarations module.cpp -DBUSYTIME_COMPILED)
compile(declarations_disabled module.cpp -DBUSYTIME_COMPILED -DBUSYTIME_DISABLE)
set(engine LIBRARIES busytime::compiled)

library(compiled ${declarations} ${engine})
library(compiled_gc_sections ${declarations} ${engine}
        OPTIONS ${version_script} LINKER:--gc-sections -s)
program(compiled ${declarations} ${engine})
program(fake_gpu ${declarations} ${engine} c_fake_gpu)
program(compiled_scopes ${scopes} ${engine} OPTIONS LINKER:--gc-sections)
program(compiled_mixed ${declarations_disabled} ${declarations} ${plain} ${scopes} ${engine})
program(compiled_disabled ${declarations_disabled} ${engine})

add_executable(host_nvtx_only nvtx_only.cpp)
link_module(host_nvtx_only LIBRARIES busytime::compiled busytime_warnings)

# The engine was built with the other string ABI, so this must not link.
compile(declarations_old_strings module.cpp -DBUSYTIME_COMPILED -D_GLIBCXX_USE_CXX11_ABI=0)
add_dependencies(package_modules package_declarations_old_strings)
package_test(compiled_refuses_another_string_abi COMMAND
  ${CMAKE_CXX_COMPILER} -shared ${declarations_old_strings} $<TARGET_FILE:busytime_engine>
  -o never_made.so)
set_tests_properties(compiled_refuses_another_string_abi PROPERTIES ENVIRONMENT LC_ALL=C
  PASS_REGULAR_EXPRESSION "undefined [^\n]*busytime::v[0-9_]+_old_strings::detail::")

// The names that report/write.hpp documents, for files that do not compile their definitions.
#pragma once

#include "../detail/abi/compiled.hpp"

BUSYTIME_BEGIN

// NOLINTBEGIN(misc-unused-using-decls)
using detail::compiled::print;
using detail::compiled::to_json;
using detail::compiled::to_text;
using detail::compiled::write;
// NOLINTEND(misc-unused-using-decls)

BUSYTIME_END

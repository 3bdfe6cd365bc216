// The names that the C library has taken, which a model's own must stay clear of.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// Whether NAME.h is a header of standard C, or one that those include. Letter case does not count, as on macOS.
bool is_core_system_header(std::string_view name);
// Whether it is one of the others, which only a program itself includes.
bool is_rare_system_header(std::string_view name);
// The lines with which generated files include NAME.h, and not a system header of that name too.
std::string include_own_header(const std::string& name);
// Whether the C library has this function. It knows only those that end as a model's do.
bool is_system_symbol(std::string_view name);
// Whether the headers of standard C++ declare it in the global namespace.
bool is_global_name(std::string_view name);

}  // namespace ingot

// The files that the ingot program carries within it: templates/, runtime/ and the runtime's bitcode.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ingot {

// `name` is a path from the project's root, such as "runtime/include/ingot.h".
std::optional<std::string_view> find_embedded_file(std::string_view name);
std::string_view embedded_file(std::string_view name);

using Substitutions = std::vector<std::pair<std::string_view, std::string>>;
// The file templates/NAME with each @KEY@ replaced. What is put in is not searched again.
std::string fill_template(std::string_view name, const Substitutions& values);

// The FILE of runtime/kernels/list.inc for each of the kernels, sorted and without repeats.
std::vector<std::string> files_of_kernels(const std::vector<std::string>& kernels);

}  // namespace ingot

// Files that people mistake for models that Ingot reads.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// Throws a UserError that names the kind and the way to convert it, if `bytes`, or their start, is such a file.
void refuse_other_format(const std::string& path, std::string_view bytes);
// The same for that one kind, where the file could rightly hold any bytes.
void refuse_lfs_pointer(const std::string& path, std::string_view bytes);

// Whether a file that starts with these bytes is a .keras archive or in HDF5.
bool is_keras_file(std::string_view start);

}  // namespace ingot

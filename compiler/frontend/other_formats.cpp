#include "compiler/frontend/other_formats.h"

#include <fmt/core.h>

#include <optional>

#include "compiler/support/error.h"

namespace ingot {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view kind;
  std::string_view help;
};

constexpr std::string_view kLfsPointerStart = "version https://git-lfs";
constexpr std::string_view kFromKeras =
    "use the `ingot` of the Python package, beside Keras; or compile the SavedModel that "
    "keras.models.load_model(path).export('saved_model') writes";
constexpr std::string_view kFromPyTorch = "load the model in Python, write it with torch.onnx.export, and compile that";
constexpr std::string_view kUnpack = "unpack it, and pass the model inside";

bool has_at(std::string_view bytes, size_t offset, std::string_view magic) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(magic);
}

bool contains(std::string_view bytes, std::string_view part) { return bytes.find(part) != std::string_view::npos; }

OtherFormat identify_zip(std::string_view bytes) {
  if (contains(bytes, "model.weights.") || contains(bytes, "keras_version")) return {"a Keras archive", kFromKeras};
  if (contains(bytes, "data.pkl")) return {"a PyTorch file", kFromPyTorch};
  if (contains(bytes.substr(0, 256), ".npy")) return {"a NumPy .npz file", "arrays go to `ingot run --feed`"};
  return {"a zip archive", kUnpack};
}

std::optional<OtherFormat> identify_text(std::string_view bytes) {
  if (bytes.starts_with(kLfsPointerStart)) {
    return OtherFormat{"a Git LFS pointer", "fetch the real file with `git lfs install && git lfs pull`"};
  }
  const std::string_view text = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  if (text.starts_with("<!") || text.starts_with("<html")) {
    return OtherFormat{"a web page", "download the raw file, not the page that shows it"};
  }
  if (text.starts_with("ir_version"))
    return OtherFormat{"an ONNX model as text", "save it in binary form, with onnx.save"};
  if (text.starts_with('{') && contains(text, "\"weightsManifest\"")) {
    return OtherFormat{"a TensorFlow.js model", "compile the SavedModel that it was converted from"};
  }
  if (text.starts_with('{') && contains(text, "\"class_name\"")) return OtherFormat{"a Keras config", kFromKeras};
  return std::nullopt;
}

std::optional<OtherFormat> identify(std::string_view bytes) {
  if (bytes.starts_with("\x89HDF\r\n")) return OtherFormat{"a Keras HDF5 (.h5) file", kFromKeras};
  if (bytes.starts_with("PK\3\4")) return identify_zip(bytes);
  if (bytes.starts_with("\x1f\x8b")) return OtherFormat{"a gzip file", kUnpack};
  if (has_at(bytes, 257, "ustar")) return OtherFormat{"a tar archive", kUnpack};
  if (has_at(bytes, 4, "\0\0\0\0{\""sv)) {
    return OtherFormat{"a safetensors file", "load the weights into the model, and export that as a SavedModel"};
  }
  if (bytes.starts_with("\x80\2") || bytes.starts_with("\x80\3") || bytes.starts_with("\x80\4")) {
    return OtherFormat{"a Python pickle", "load the model in Python, and export it as a SavedModel"};
  }
  return identify_text(bytes);
}

}  // namespace

void refuse_other_format(const std::string& path, std::string_view bytes) {
  if (const auto format = identify(bytes)) {
    throw UserError(fmt::format("'{}' is {}, which Ingot does not read", path, format->kind)).help(format->help);
  }
}

bool is_keras_file(std::string_view start) {
  const auto format = identify(start);
  return format && format->help == kFromKeras && !start.starts_with('{');
}

void refuse_lfs_pointer(const std::string& path, std::string_view bytes) {
  if (bytes.starts_with(kLfsPointerStart)) refuse_other_format(path, bytes);
}

}  // namespace ingot

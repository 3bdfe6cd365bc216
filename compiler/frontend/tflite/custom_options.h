// The options of a custom op, which are a FlexBuffer map.
#pragma once

#include "compiler/frontend/tflite/op_context.h"

namespace ingot::tflite {

class CustomOptions {
 public:
  // Fails if they are not such a map.
  explicit CustomOptions(const OpContext& ctx);

  // A scalar or a vector of i64, f32, bool or string. Fails if there is no such option.
  Array array(const std::string& name) const;
  // These fail unless it is one number. Only an option with a fallback may be missing.
  double real(const std::string& name, std::optional<double> fallback = std::nullopt) const;
  int64_t integer(const std::string& name, int64_t low, int64_t high,
                  std::optional<int64_t> fallback = std::nullopt) const;

 private:
  std::optional<Array> find(const std::string& name) const;

  const OpContext& ctx_;
  // A copy, which unlike the file's bytes is aligned.
  std::vector<uint8_t> bytes_;
};

}  // namespace ingot::tflite

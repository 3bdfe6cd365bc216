#include "tests/limits/network.h"

#include <algorithm>
#include <random>

namespace ingot::test {

std::string weight_bytes(const Node& node) {
  // A prime, so that rows differ.
  constexpr int64_t kPeriod = 4099;
  std::minstd_rand random(std::hash<std::string>()(node.name));
  std::vector<float> numbers(std::min(kPeriod, element_count(node.shape)));
  for (float& number : numbers) number = static_cast<float>(random() % 2001) / 5000 - 0.2F;
  const size_t count = element_count(node.shape) * sizeof(float);
  std::string bytes;
  while (bytes.size() < count)
    bytes.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float));
  bytes.resize(count);
  return bytes;
}

std::string as_format(const std::string& format, const Network& network) {
  return format == "ONNX" ? as_onnx(network) : format == "TFLite" ? as_tflite(network) : as_tensorflow(network);
}

}  // namespace ingot::test

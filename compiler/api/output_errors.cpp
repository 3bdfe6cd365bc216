#include "compiler/api/output_errors.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace ingot {
namespace {

struct Distance {
  double difference = 0, whole = 0;

  void add(const Array& got, const Array& want) {
    const bool is_alike = got.shape() == want.shape();
    for (int64_t i = 0; i < want.size(); ++i) {
      const bool is_same = is_alike && got.bits_at(i) == want.bits_at(i);
      const double size = is_float(want.dtype()) ? want.double_at(i) : 1;
      if (!std::isfinite(size)) continue;
      const double gap = is_same ? 0 : is_alike && is_float(want.dtype()) ? got.double_at(i) - size : size;
      difference += std::isnan(gap) ? INFINITY : is_float(want.dtype()) ? gap * gap : gap;
      whole += size * size;
    }
    is_norm = is_float(want.dtype());
  }

  double error() const { return difference == 0 ? 0 : is_norm ? std::sqrt(difference / whole) : difference / whole; }

  bool is_norm = false;
};

}  // namespace

OutputErrors errors_of(const std::vector<Outputs>& got, const std::vector<Outputs>& want) {
  std::map<std::string, Distance> distances;
  for (size_t call = 0; call < got.size(); ++call) {
    for (size_t n = 0; n < got[call].size(); ++n)
      distances[got[call][n].first].add(got[call][n].second, want[call][n].second);
  }
  OutputErrors errors;
  for (const auto& [name, distance] : distances) errors.emplace_back(name, distance.error());
  return errors;
}

double worst(const OutputErrors& errors) {
  double most = 0;
  for (const auto& entry : errors) most = std::max(most, entry.second);
  return most;
}

}  // namespace ingot

#include "tests/cases/case.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "compiler/support/error.h"
#include "compiler/support/npz.h"

namespace ingot::cases {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Case read_case(const fs::path& folder) {
  const Json spec = Json::parse(std::ifstream(folder / "case.json"));
  const auto path = [&](const Json& object, const char* key) {
    return object.contains(key) ? (folder / object[key].get<std::string>()).string() : "";
  };
  const auto list = [&](const char* key) { return spec.value(key, std::vector<std::string>()); };
  Case test{.name = (folder.parent_path().filename() / folder.filename()).string(),
            .folder = folder.string(),
            .model = path(spec, "model"),
            .checkpoint = path(spec, "checkpoint"),
            .variables = path(spec, "variables"),
            .signatures = spec.contains("signature") ? std::vector<std::string>{spec["signature"]} : list("signatures"),
            .tags = list("tags"),
            .outputs = list("outputs"),
            .init = list("init"),
            .effects = list("effects"),
            .refusal_words = list("refuse"),
            .rtol = spec.value("rtol", 0.0),
            .atol = spec.value("atol", 0.0)};
  const Json inputs = spec.value("inputs", Json::object());
  for (const auto& [name, dims] : inputs.items()) {
    test.inputs.push_back(dims.is_null() ? name : name + "=" + dims.get<std::string>());
  }
  for (const Json& run : spec.value("runs", Json::array()))
    test.runs.push_back({path(run, "feed"), path(run, "expect"), run.value("signature", "")});
  if (test.runs.empty() == test.refusal_words.empty()) throw UserError(test.name + " needs either runs or a refusal");
  return test;
}

// NumPy's isclose, with NaN equal to NaN. The imaginary parts are zero for real numbers.
bool is_close(const Case& test, double got_real, double got_imag, double want_real, double want_imag) {
  const double magnitude = std::hypot(want_real, want_imag);
  if (std::isnan(want_real) || std::isnan(want_imag)) return std::isnan(got_real) || std::isnan(got_imag);
  if (std::isinf(magnitude)) return got_real == want_real && got_imag == want_imag;
  return std::hypot(got_real - want_real, got_imag - want_imag) <= test.atol + test.rtol * magnitude;
}

// An .npz file pads strings with zero bytes, so those at the end do not count.
std::string_view without_padding(std::string_view text) { return text.substr(0, text.find_last_not_of('\0') + 1); }

bool elements_match(const Case& test, const Array& got, const Array& want, int64_t i) {
  if (want.dtype() == DType::String) return without_padding(got.string_at(i)) == want.string_at(i);
  if (want.dtype() == DType::C64) {
    const auto got_parts = got.elements<float>(), want_parts = want.elements<float>();
    return is_close(test, got_parts[2 * i], got_parts[2 * i + 1], want_parts[2 * i], want_parts[2 * i + 1]);
  }
  if (is_float(want.dtype())) return is_close(test, got.double_at(i), 0, want.double_at(i), 0);
  return got.bits_at(i) == want.bits_at(i);
}

std::string show_element(const Array& array, int64_t i) {
  if (array.dtype() == DType::String) {
    std::string shown;
    for (const unsigned char byte : array.string_at(i)) {
      shown += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
    }
    return '"' + shown + '"';
  }
  if (array.dtype() == DType::C64) {
    return fmt::format("({}, {})", array.elements<float>()[2 * i], array.elements<float>()[2 * i + 1]);
  }
  if (is_float(array.dtype())) return fmt::format("{:.9g}", array.double_at(i));
  return is_signed(array.dtype()) ? std::to_string(array.int_at(i)) : std::to_string(array.bits_at(i));
}

// Empty if there is no difference.
std::string describe_difference(const Case& test, const Array& got, const Array& want) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return fmt::format("{}{}, expected {}{}", to_string(got.dtype()), to_string(got.shape()), to_string(want.dtype()),
                       to_string(want.shape()));
  }
  int64_t wrong = 0, first = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (!elements_match(test, got, want, i) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return "";
  return fmt::format("{} of {} wrong; element {} of {} is {}, expected {}", wrong, want.size(), first,
                     to_string(want.shape()), show_element(got, first), show_element(want, first));
}

Problems compare_arrays(const Case& test, const std::string& what, const Arrays& arrays, const std::string& recorded) {
  Problems problems;
  for (const auto& [name, want] : read_npz(recorded)) {
    const auto got = arrays.find(name);
    const std::string difference = got == arrays.end() ? "missing" : describe_difference(test, got->second, want);
    if (!difference.empty()) problems.push_back(fmt::format("{}, {}: {}", what, name, difference));
  }
  return problems;
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

}  // namespace

std::vector<Case> find_cases(const std::string& folder) {
  std::vector<Case> found;
  if (fs::is_directory(folder)) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::canonical(folder))) {
      if (entry.path().filename() == "case.json") found.push_back(read_case(entry.path().parent_path()));
    }
  }
  if (found.empty()) throw UserError(fmt::format("there is no case in '{}'", folder));
  std::sort(found.begin(), found.end(), [](const Case& a, const Case& b) { return a.name < b.name; });
  return found;
}

Problems compare_outputs(const Case& test, size_t number, const Arrays& outputs) {
  if (test.runs[number].expect.empty()) return {fmt::format("run {} should fail", number)};
  return compare_arrays(test, fmt::format("run {}", number), outputs, test.runs[number].expect);
}

Problems compare_variables(const Case& test, const Arrays& variables) {
  return test.variables.empty() ? Problems() : compare_arrays(test, "variables", variables, test.variables);
}

Problems compare_refusal(const Case& test, std::string message) {
  if (test.refusal_words.empty()) return {"refused: " + message};
  // The case's own name must not count as a mention.
  for (size_t at = 0; (at = message.find(test.folder)) != std::string::npos;) message.erase(at, test.folder.size());
  Problems problems;
  for (const std::string& word : test.refusal_words) {
    if (lower_case(message).find(lower_case(word)) == std::string::npos) {
      problems.push_back(fmt::format("the refusal does not mention '{}': {}", word, message));
    }
  }
  return problems;
}

}  // namespace ingot::cases

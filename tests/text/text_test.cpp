// Seeded property tests of the string, table and Fourier kernels, against the C library and plain definitions.
#include <bit>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numbers>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/kernels.h"
#include "runtime/text/table_format.h"
#include "tests/common/catch.h"

namespace ingot {
namespace {

using Strings = std::vector<std::string>;

Array ints(const Ints& numbers) { return Array::from_ints(DType::I64, {std::ssize(numbers)}, numbers); }
Array column(const Strings& texts) { return Array::from_strings({std::ssize(texts), 1}, texts); }

Array run(const char* kernel, const std::vector<Array>& operands, DType dtype, const Ints& shape) {
  return run_kernel(kernel, operands, {{dtype, shape}}, nullptr, kernel)[0];
}

std::string print(const std::string& format, double value) {
  std::string text(std::snprintf(nullptr, 0, format.c_str(), value), ' ');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

// Any bits, or a short binary fraction, where ties are common.
double random_double(std::mt19937_64& random) {
  if (random() % 2 == 0) return std::bit_cast<double>(random() >> (random() % 8 == 0 ? 12 : 0));
  return std::ldexp(static_cast<double>(random() % 20000) - 10000, -static_cast<int>(random() % 12));
}

TEST_CASE("floats are written as printf writes them") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const double value = random_double(random);
    const char conversion = "feg"[random() % 3], flag = " +-0#"[random() % 5];
    const auto width = static_cast<int64_t>(1 + random() % 20), precision = static_cast<int64_t>(random() % 20);
    const std::string format =
        std::string{'%', flag} + std::to_string(width) + '.' + std::to_string(precision) + conversion;
    const Array written = run(
        "floats_to_strings", {Array::from_doubles(DType::F64, {}, {value}), ints({conversion, flag, width, precision})},
        DType::String, {});
    INFO(format);
    REQUIRE(written.string_at(0) == print(format, value));
  }
}

TEST_CASE("floats are read as strtod and strtof read them") {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    const auto single = std::bit_cast<float>(static_cast<uint32_t>(random() % 0x7f000000));
    const double halfway = (double{single} + std::nextafterf(single, INFINITY)) / 2;
    const double value = trial % 3 == 0 ? halfway : random_double(random);
    if (std::isnan(value)) continue;
    const std::string text =
        print("%." + std::to_string(trial % 6 == 0 ? 120 : random() % 25) + "ega"[random() % 3], value);
    const Array given = Array::from_strings({}, {text});
    INFO(text);
    REQUIRE(run("strings_to_floats", {given}, DType::F64, {}).bits_at(0) ==
            std::bit_cast<uint64_t>(std::strtod(text.c_str(), nullptr)));
    REQUIRE(run("strings_to_floats", {given}, DType::F32, {}).bits_at(0) ==
            std::bit_cast<uint32_t>(std::strtof(text.c_str(), nullptr)));
  }
}

// A mutable table from strings to strings.
struct StringTable {
  StringTable() {
    const rt::TableHeader header{.is_initialized = 1};
    bytes = Array::from_bytes({reinterpret_cast<const char*>(&header), sizeof header});
  }

  void insert(const Strings& keys, const Strings& values) {
    run_kernel("table_insert", {column(keys), column(values), Array(DType::F32, {})}, {}, &bytes, "insert");
  }
  void remove(const Strings& keys) { run_kernel("table_remove", {column(keys)}, {}, &bytes, "remove"); }
  Array find(const Strings& keys) const {
    return run("table_find", {bytes, column(keys), column({"?"})}, DType::String, {std::ssize(keys), 1});
  }
  std::map<std::string, std::string> entries() const {
    const auto parts =
        run_kernel("table_export", {bytes}, {{DType::String, {-1, 1}}, {DType::String, {-1, 1}}}, nullptr, "export");
    std::map<std::string, std::string> held;
    for (int64_t i = 0; i < parts[0].size(); ++i) held.emplace(parts[0].string_at(i), parts[1].string_at(i));
    return held;
  }

  Array bytes;
};

TEST_CASE("a table behaves as a map, and churn does not make it grow") {
  std::mt19937 random(3);
  Strings keys;
  for (size_t i = 0; i < 60; ++i) keys.push_back(std::string(i % 20, 'k') + std::string(i / 20, '\0'));
  StringTable table;
  std::map<std::string, std::string> expected;
  for (int step = 0; step < 3000; ++step) {
    const std::string& key = keys[random() % keys.size()];
    if (random() % 3 == 0) {
      table.remove({key});
      expected.erase(key);
    } else {
      table.insert({key}, {expected[key] = std::string(random() % 12, static_cast<char>('a' + step % 26))});
    }
    Strings values;
    for (const std::string& asked : keys) values.push_back(expected.contains(asked) ? expected[asked] : "?");
    REQUIRE(table.find(keys) == column(values));
    REQUIRE(table.bytes.size() < 8000);
  }
  CHECK(table.entries() == expected);
  CHECK(run("table_size", {table.bytes}, DType::I64, {}).int_at(0) == std::ssize(expected));
}

TEST_CASE("a damaged table works or fails cleanly") {
  const Strings keys = {"a", "bb", "a longer key", "d"}, others = {"e", "f", "g", "h", "a"};
  StringTable whole;
  whole.insert(keys, keys);
  int failures = 0;
  for (int64_t at = 0; at < whole.bytes.size(); ++at) {
    for (const uint8_t flipped : {0x01, 0x10, 0xff}) {
      // A dense table's bucket count is a size like any other: a large one is only slow.
      if (at / 4 == offsetof(rt::TableHeader, dense_buckets) / 4) continue;
      StringTable table;
      table.bytes = whole.bytes.clone();
      table.bytes.elements<uint8_t>()[at] ^= flipped;
      try {
        table.find(keys);
        table.remove({"bb"});
        table.insert(others, others);
        table.entries();
      } catch (const CallFailure& failure) {
        REQUIRE_THAT(failure.what(), mentions("damaged") || mentions("not initialised"));
        ++failures;
      }
    }
  }
  CHECK(failures > 100);
}

TEST_CASE("a real Fourier transform of any length follows the definition, and its inverse undoes it") {
  std::mt19937 random(4);
  constexpr int64_t kRows = 5;
  for (int64_t length = 1; length < 300; length += length < 70 ? 1 : 13) {
    INFO(length);
    const int64_t bins = length / 2 + 1;
    Array signal(DType::F32, {kRows, length});
    for (float& sample : signal.elements<float>()) sample = static_cast<float>(random() % 2001) / 1000 - 1;
    const auto plan = run_kernel("fft_plan", {ints({length}), ints({true})},
                                 {{DType::I32, {-1}}, {DType::F32, {-1, 2}}}, nullptr, "plan");
    const Array spectrum = run("fft_real", {signal, plan[0], plan[1]}, DType::C64, {kRows, bins});
    const Array restored = run("fft_real_inverse", {spectrum, plan[0], plan[1]}, DType::F32, {kRows, length});

    double bin_errors = 0, sample_errors = 0;
    for (int64_t i = 0; i < spectrum.size(); ++i) {
      std::complex<double> error = spectrum.elements<std::complex<float>>()[i];
      for (int64_t time = 0; time < length; ++time) {
        const double turns = static_cast<double>(i % bins * time) / static_cast<double>(length);
        error -= signal.double_at(i / bins * length + time) * std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      bin_errors += std::abs(error);
    }
    for (int64_t i = 0; i < signal.size(); ++i) sample_errors += std::abs(restored.double_at(i) - signal.double_at(i));
    REQUIRE(bin_errors / static_cast<double>(spectrum.size()) < 2e-7 * std::sqrt(length));
    REQUIRE(sample_errors / static_cast<double>(signal.size()) < 3e-7);
  }
}

}  // namespace
}  // namespace ingot

// The error bounds that docs/architecture.md states.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;

namespace {

struct Function {
  std::string name;
  double (*exact)(double);
  double ulps;
};

const Function kFunctions[] = {
    {"exp", [](double x) { return std::exp(x); }, 2},
    {"expm1", [](double x) { return std::expm1(x); }, 4},
    {"log", [](double x) { return std::log(x); }, 1},
    {"log1p", [](double x) { return std::log1p(x); }, 3},
    {"tanh", [](double x) { return std::tanh(x); }, 6},
    {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, 3},
    {"erf", [](double x) { return std::erf(x); }, 6},
    {"erfc", [](double x) { return std::erfc(x); }, 70},
    {"sin", [](double x) { return std::sin(x); }, 3},
    {"cos", [](double x) { return std::cos(x); }, 3},
    {"tan", [](double x) { return std::tan(x); }, 4},
    {"atan", [](double x) { return std::atan(x); }, 3},
    {"asin", [](double x) { return std::asin(x); }, 4},
    {"acos", [](double x) { return std::acos(x); }, 4},
    {"sinh", [](double x) { return std::sinh(x); }, 6},
    {"cosh", [](double x) { return std::cosh(x); }, 6},
    {"asinh", [](double x) { return std::asinh(x); }, 4},
    {"acosh", [](double x) { return std::acosh(x); }, 4},
    {"atanh", [](double x) { return std::atanh(x); }, 4},
};

// A result this small may come out as zero.
constexpr double kTiny = 2e-38;

ir::Program all_functions() {
  std::string text = "function \"main\"\n input %x \"x\" f32[?]\n";
  for (const Function& f : kFunctions) {
    text += "%" + f.name + ": f32[size(%x, 0)] = compute { " + f.name + "(%x[i0]) }\noutput %" + f.name + " \"" +
            f.name + "\"\n";
  }
  return ir::parse(text + "end");
}

// Every 2,039th normal float, and the special ones.
Array sample_floats() {
  std::vector<double> values = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 88.72, 88.73, 3.4e38, -3.4e38};
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 2039) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnormal(value)) values.push_back(value);
  }
  return Array::from_doubles(DType::F32, {std::ssize(values)}, values);
}

double error_in_ulps(float got, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(got))
    return got == rounded || (std::isnan(got) && std::isnan(rounded)) ? 0 : INFINITY;
  if (std::abs(exact) < kTiny) return std::abs(got) < kTiny ? 0 : INFINITY;
  return std::abs(got - exact) / std::ldexp(1, std::ilogb(exact) - 23);
}

// The element [i, j] is function(v[i], v[j]).
Array of_all_pairs(const std::string& function, const Array& v, const test::Compiled::Options& options) {
  ir::Program program = ir::parse(R"(function "main"
    input %v "v" f32[?]
    %y: f32[size(%v, 0), size(%v, 0)] = compute { )" +
                                  function + R"((%v[i0], %v[i1]) }
    output %y "y"
  end)");
  return test::Compiled(std::move(program), options).run(0, {v})[0];
}

}  // namespace

TEST_CASE("vector maths stays within its stated error, and keeps NaN and infinity") {
  test::Compiled::Options options;
#if defined(__x86_64__)
  options.cpus = {GENERATE(as<std::string>(), "x86-64", "x86-64-v3")};
#endif
  const Array x = sample_floats();
  const std::vector<Array> results = test::Compiled(all_functions(), options).run(0, {x});
  for (size_t k = 0; k < results.size(); ++k) {
    double worst = 0;
    float worst_at = 0;
    const float* arguments = x.elements<float>().data();
    const float* got = results[k].elements<float>().data();
    for (int64_t i = 0; i < x.size(); ++i) {
      const double error = error_in_ulps(got[i], kFunctions[k].exact(arguments[i]));
      if (error <= worst) continue;
      worst = error;
      worst_at = arguments[i];
    }
    INFO(kFunctions[k].name << "(" << worst_at << ")");
    CHECK(worst <= kFunctions[k].ulps);
  }
}

TEST_CASE("atan2 is right in every octant, and for zeros, infinities and NaN") {
  const std::vector<double> values = {0.0, -0.0, 1, -1, 0.3, -0.3, 7.5, -7.5, 1e-20, -1e15, INFINITY, -INFINITY, NAN};
  const Array v = Array::from_doubles(DType::F32, {std::ssize(values)}, values);
  const Array angles = of_all_pairs("atan2", v, {GENERATE(Backend::Llvm, Backend::Cpp)});
  for (int64_t i = 0; i < angles.size(); ++i) {
    const double y = v.double_at(i / v.size());
    const double x = v.double_at(i % v.size());
    const float got = angles.elements<float>()[i];
    INFO("atan2(" << y << ", " << x << ")");
    CHECK(error_in_ulps(got, std::atan2(y, x)) <= 3);
    if (!std::isnan(got)) CHECK(std::signbit(got) == std::signbit(y));
  }
}

TEST_CASE("a power is within its stated error, and is exact where a float holds a whole result") {
  test::Compiled::Options options{GENERATE(Backend::Llvm, Backend::Cpp)};
#if defined(__x86_64__)
  options.cpus = {GENERATE(as<std::string>(), "x86-64", "x86-64-v3")};
#endif
  std::vector<double> values = {-0.0, 0.5, -0.5, 0.25, 1.5, 1e-20, -1e20, 3e38, 0x1p24 - 1, INFINITY, -INFINITY, NAN};
  std::mt19937 random(5);
  for (int i = -30; i < 300; ++i) values.insert(values.end(), {1.0 * i, 1.0 * (i * 13) * (i * 13), 13.0 * i});
  for (int i = 0; i < 300; ++i) {
    const double fraction = std::ldexp(static_cast<int32_t>(random()), -31);
    values.insert(values.end(), {std::ldexp(fraction, i % 14 - 5), 1 + std::ldexp(fraction, -1 - i % 6)});
  }
  const Array v = Array::from_doubles(DType::F32, {std::ssize(values)}, values);
  const Array powers = of_all_pairs("pow", v, options);
  double worst = 0;
  int64_t inexact = 0, wrong_signs = 0;
  for (int64_t i = 0; i < powers.size(); ++i) {
    const double want = std::pow(v.double_at(i / v.size()), v.double_at(i % v.size()));
    const float got = powers.elements<float>()[i];
    worst = std::max(worst, error_in_ulps(got, want));
    inexact += std::abs(want) <= 0x1p24 && want == std::floor(want) && got != want;
    wrong_signs += !std::isnan(want) && std::signbit(got) != std::signbit(want);
  }
  CHECK(worst <= 6);
  CHECK(inexact == 0);
  CHECK(wrong_signs == 0);
}

TEST_CASE("a remainder is exact, whatever the quotient") {
  test::Compiled::Options options{GENERATE(Backend::Llvm, Backend::Cpp)};
#if defined(__x86_64__)
  options.cpus = {GENERATE(as<std::string>(), "x86-64", "x86-64-v3")};
#endif
  std::vector<double> values = {0.0, -0.0, 1, -1, 3, 0.1, 0.3, -0.7, 1e-20, 3e38, INFINITY, -INFINITY, NAN};
  std::mt19937 random(4);
  for (int i = 0; i < 300; ++i) {
    // The third is within a rounding of a multiple of the first.
    values.push_back(static_cast<float>(std::ldexp(static_cast<double>(random()), -10 - i % 40)));
    values.push_back(values.back() * static_cast<int32_t>(random()) / (1 << (8 + i % 23)));
    values.push_back(values[values.size() - 2] * static_cast<double>(random() % 5000));
  }
  const Array v = Array::from_doubles(DType::F32, {std::ssize(values)}, values);
  const Array rests = of_all_pairs("rem", v, options);
  int64_t wrong = 0;
  for (int64_t i = 0; i < rests.size(); ++i) {
    const double want = std::fmod(v.double_at(i / v.size()), v.double_at(i % v.size()));
    const double got = rests.double_at(i);
    wrong += std::isnan(want) ? !std::isnan(got) : got != want || std::signbit(got) != std::signbit(want);
  }
  CHECK(wrong == 0);
}

TEST_CASE("vectors round to half precision as scalars do, at ties, subnormals and overflow") {
  const std::string half = GENERATE(as<std::string>(), "f16", "bf16");
  const std::string text = fmt::format(R"(function "main"
    input %x "x" f32[?]
    %stored: {0}[size(%x, 0)] = compute {{ {0}(%x[i0]) }}
    %passed: f32[size(%x, 0)] = compute {{ f32({0}(neg(%x[i0]))) }}
    output %stored "stored"
    output %passed "passed"
  end)",
                                       half);
  // The ties of both types, and the floats on either side of each.
  constexpr int kStep = 12;
  constexpr int64_t kTies = int64_t{1} << (32 - kStep);
  Array x(DType::F32, {3 * (kTies / 11)});
  for (int64_t i = 0; i < x.size(); ++i) x.set_bits(i, static_cast<uint32_t>((i / 3 * 11 << kStep) + i % 3 - 1));
  const std::vector<double> edges = {65519.99, 65520, -65520, INFINITY, -INFINITY, -0.0, 0x1p-25, 0x1.000002p-25};
  for (int i = 0; i < edges.size(); ++i) x.set_bits(i, bits_from_double(DType::F32, edges[i]));
  const ir::Program reference = ir::parse(text);
  const std::vector<Array> want = Interpreter(reference).run(reference.functions[0], {x});
  const std::vector<Array> got = test::Compiled(ir::parse(text), {GENERATE(Backend::Llvm, Backend::Cpp)}).run(0, {x});
  CHECK(got[0] == want[0]);
  CHECK(got[1] == want[1]);
}

TEST_CASE("a denormal counts as zero in libm's functions too") {
  test::Compiled compiled(ir::parse(R"(function "main"
    input %x "x" f64[2]
    %log: f64[2] = compute { log(%x[i0]) }
    %root: f64[2] = compute { pow(%x[i0], f64(0.01)) }
    %single: f32[2] = compute { pow(f32(0), bitcast(f32, select(less(i64(bitcast(u64, %x[i0])), 0), i32(7), i32(9)))) }
    output %log "log"
    output %root "root"
    output %single "single"
  end)"),
                          {GENERATE(Backend::Llvm, Backend::Cpp)});
  const std::vector<Array> results = compiled.run(0, {Array::from_doubles(DType::F64, {2}, {1e-310, -1e-310})});
  for (int i = 0; i < 2; ++i) {
    CHECK(results[0].double_at(i) == -INFINITY);
    CHECK(results[1].double_at(i) == 0);
    CHECK(results[2].double_at(i) == 1);
  }
}

#include "tests/backend/operations.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "runtime/half.h"

namespace ingot::test {
namespace {

using namespace loop;
using enum Scalar;

constexpr int kCount = 16;
constexpr int64_t kOutputWords = 1 << 13;

// The operands. They are in the weights, where no compiler can see them.
struct Data {
  float a[kCount] = {1.5f,   -2.5f, 0.0f,       -0.0f, NAN, INFINITY, 3.5f,    1 + 0x1p-12f,
                     -0.25f, 1e20f, 8388609.0f, 0.5f,  -7,  2,        -1e-30f, 9};
  float b[kCount] = {2, -2.5f, -0.0f, 0.0f, 1, NAN, -INFINITY, 1 + 0x1p-12f, 3, 1e-3f, -1, 0.5f, 4, -8, 5, 0.1f};
  int32_t i[kCount] = {INT32_MAX, INT32_MIN, -1, 0, 1, 7, -7, 65536, 255, -256, 123456789, -987654321, 3, 40, -5, 2};
  int32_t j[kCount] = {1, -2, -1, 5, INT32_MAX, -3, 2, 65536, 255, 9, 1000, 77, 3, -41, 31, 6};
  uint16_t half[kCount] = {0,      0x8000, 1,      0x83ff, 0x400, 0x3c00, 0xc100, 0x7bff,
                           0x7c00, 0xfc00, 0x7e00, 0x3555, 2,     3,      0x4000, 0xbc01};
  int8_t bytes[kCount] = {0, 1, -1, 127, -128, 5, -6, 7, 100, -100, 3, 2, -2, 64, -64, 33};
};
const Data kData;

Expr node(Op op, Type type, std::vector<Expr> args = {}, uint64_t bits = 0, std::string name = {}) {
  return std::make_shared<Node>(Node{op, type, std::move(args), bits, std::move(name)});
}
Type pointer_to(Scalar scalar) { return {scalar, 1, true}; }
Expr number(int64_t value, Type type = {I64}) { return node(Op::Constant, type, {}, value); }
Expr variable(const char* name, Type type) { return node(Op::Variable, type, {}, 0, name); }
Expr apply(Op op, std::vector<Expr> args) { return node(op, args.back()->type, args); }
Expr compare(Op op, const Expr& a, const Expr& b) { return node(op, {Bool, a->type.lanes}, {a, b}); }
Expr convert(Scalar to, const Expr& value) { return node(Op::Convert, {to, value->type.lanes}, {value}); }
Expr cast(Type to, const Expr& value) { return node(Op::Bitcast, to, {value}); }

Expr field(Scalar scalar, size_t offset) {
  const Type bytes{U8, 1, true, true};
  return cast({scalar, 1, true, true},
              node(Op::Offset, bytes, {node(Op::Weights, bytes), number(static_cast<int64_t>(offset))}));
}

class CaseWriter {
 public:
  CaseWriter(const Cpu& cpu, Block& body, std::vector<ExpectedWord>& expected)
      : cpu_(cpu), body_(body), expected_(expected) {}

  void write() {
    for (lanes_ = 1; lanes_ <= cpu_.lanes(); lanes_ *= 2) {
      add_float_cases();
      add_integer_cases();
      lanes_ == 1 ? add_scalar_cases() : add_vector_cases();
    }
  }

 private:
  // Named as the C++ back end's own helpers are, which it must cope with.
  static Expr at() { return variable("min", {I64}); }
  static Expr out() { return variable("load", pointer_to(U32)); }
  Expr load(Scalar scalar, size_t offset) const {
    return node(Op::Load, {scalar, lanes_}, {field(scalar, offset), at()});
  }
  Expr a() const { return load(F32, offsetof(Data, a)); }
  Expr b() const { return load(F32, offsetof(Data, b)); }
  Expr i() const { return load(I32, offsetof(Data, i)); }
  Expr j() const { return load(I32, offsetof(Data, j)); }

  // `want` is given each position. Of a partial store, the other lanes keep a 7.
  template <typename Want>
  void add(const char* what, Expr value, Want want, const Expr& count = nullptr) {
    if (value->type.scalar == Bool) value = convert(I32, value);
    const Expr position = apply(Op::Add, {at(), number(std::ssize(expected_))});
    Block stores = {{StatementKind::Store, "", {out(), position, number(7, {U32, lanes_})}},
                    {StatementKind::Store, "", {out(), position, cast({U32, lanes_}, value)}}};
    if (count) stores[1].args.push_back(count);
    body_.push_back({StatementKind::For, "min", {number(0), number(kCount)}, stores, {}, {}, lanes_});
    for (int k = 0; k < kCount; ++k) {
      const auto result = want(k);
      const std::string name = fmt::format("{}, {} lanes, element {}", what, lanes_, k);
      if constexpr (std::is_same_v<decltype(result), const float>) {
        expected_.push_back({name, std::bit_cast<uint32_t>(result), std::isnan(result)});
      } else {
        expected_.push_back({name, static_cast<uint32_t>(result), false});
      }
    }
  }

  void add_float_cases() {
    const float* x = kData.a;
    const float* y = kData.b;
    const Expr minus_one = number(std::bit_cast<uint32_t>(-1.0f), {F32, lanes_});
    const auto unfused = [&](int k) {
      const volatile float product = x[k] * y[k];
      return product - 1;
    };
    add("a - (b - a)", apply(Op::Sub, {a(), apply(Op::Sub, {b(), a()})}), [&](int k) { return x[k] - (y[k] - x[k]); });
    add("a / b", apply(Op::Div, {a(), b()}), [&](int k) { return x[k] / y[k]; });
    add("a * b - 1", apply(Op::Add, {apply(Op::Mul, {a(), b()}), minus_one}), unfused);
    add("MulAdd", apply(Op::MulAdd, {a(), b(), minus_one}),
        [&](int k) { return cpu_.has(kFma) ? std::fma(x[k], y[k], -1.0f) : unfused(k); });
    add("Min", apply(Op::Min, {a(), b()}), [&](int k) { return x[k] < y[k] ? x[k] : y[k]; });
    add("Max", apply(Op::Max, {a(), b()}), [&](int k) { return x[k] > y[k] ? x[k] : y[k]; });
    add("Neg", apply(Op::Neg, {a()}), [&](int k) { return -x[k]; });
    add("Abs", apply(Op::Abs, {a()}), [&](int k) { return std::fabs(x[k]); });
    add("Floor", apply(Op::Floor, {a()}), [&](int k) { return std::floor(x[k]); });
    add("Ceil", apply(Op::Ceil, {a()}), [&](int k) { return std::ceil(x[k]); });
    add("Round", apply(Op::Round, {a()}), [&](int k) { return std::nearbyint(x[k]); });
    add("Sqrt", apply(Op::Sqrt, {a()}), [&](int k) { return std::sqrt(x[k]); });
    add("a != b", compare(Op::NotEqual, a(), b()), [&](int k) { return x[k] != y[k]; });
    const Expr less = compare(Op::Less, a(), b());
    const Expr at_most = compare(Op::LessEqual, a(), b());
    add("Xor", apply(Op::Xor, {less, at_most}), [&](int k) { return x[k] == y[k]; });
    add("Or", apply(Op::Or, {apply(Op::And, {at_most, apply(Op::Not, {less})}), compare(Op::Less, b(), a())}),
        [&](int k) { return x[k] >= y[k]; });
    add("Select", apply(Op::Select, {less, b(), minus_one}), [&](int k) { return x[k] < y[k] ? y[k] : -1.0f; });
    add("float16", node(Op::LoadWiden, {F32, lanes_}, {field(U16, offsetof(Data, half)), at()}),
        [](int k) { return rt::f16_to_float(kData.half[k]); });
    add("int8", node(Op::LoadWiden, {F32, lanes_}, {field(I8, offsetof(Data, bytes)), at()}),
        [](int k) { return static_cast<float>(kData.bytes[k]); });
  }

  void add_integer_cases() {
    const int32_t* x = kData.i;
    const int32_t* y = kData.j;
    const auto u = [](int32_t value) { return static_cast<uint32_t>(value); };
    const auto as_unsigned = [&](const Expr& value) { return cast({U32, lanes_}, value); };
    const Expr count = apply(Op::And, {j(), number(31, {I32, lanes_})});
    add("i * j + i", apply(Op::Add, {apply(Op::Mul, {i(), j()}), i()}),
        [&](int k) { return u(x[k]) * u(y[k]) + u(x[k]); });
    add("wrapping", compare(Op::Less, i(), apply(Op::Add, {i(), number(1, {I32, lanes_})})),
        [&](int k) { return x[k] != INT32_MAX; });
    add("<<", apply(Op::ShiftLeft, {i(), count}), [&](int k) { return u(x[k]) << (y[k] & 31); });
    add(">>", apply(Op::ShiftRight, {i(), count}), [&](int k) { return x[k] >> (y[k] & 31); });
    add("unsigned >>", apply(Op::ShiftRight, {as_unsigned(i()), as_unsigned(count)}),
        [&](int k) { return u(x[k]) >> (y[k] & 31); });
    add("unsigned <", compare(Op::Less, as_unsigned(i()), as_unsigned(j())), [&](int k) { return u(x[k]) < u(y[k]); });
    add("integer Min", apply(Op::Min, {i(), apply(Op::Not, {j()})}), [&](int k) { return std::min(x[k], ~y[k]); });
    add("to float", convert(F32, i()), [&](int k) { return static_cast<float>(x[k]); });
    add("unsigned to float", convert(F32, as_unsigned(i())), [&](int k) { return static_cast<float>(u(x[k])); });
    add("from float",
        convert(I32, apply(Op::Div, {convert(F32, i()), number(std::bit_cast<uint32_t>(4.0f), {F32, lanes_})})),
        [&](int k) { return static_cast<int32_t>(static_cast<float>(x[k]) / 4); });
  }

  void add_scalar_cases() {
    const int32_t* x = kData.i;
    const int32_t* y = kData.j;
    add("/", apply(Op::Div, {i(), j()}), [&](int k) { return x[k] / y[k]; });
    add("%", apply(Op::Rem, {i(), j()}), [&](int k) { return x[k] % y[k]; });
    add("int8 product", convert(I32, apply(Op::Mul, {convert(I8, i()), convert(I8, j())})),
        [&](int k) { return static_cast<int8_t>(int64_t{x[k]} * y[k]); });
    add("uint16 Not", convert(I32, apply(Op::Not, {convert(U16, i())})),
        [&](int k) { return static_cast<uint16_t>(~x[k]); });
    const Expr power = apply(Op::ShiftLeft, {number(1), apply(Op::Add, {at(), number(30)})});
    add("1 << n", convert(I32, apply(Op::ShiftRight, {power, number(29)})), [](int k) { return 2 << k; });
    add("PopCount", convert(I32, apply(Op::PopCount, {convert(U64, i())})),
        [&](int k) { return std::popcount(static_cast<uint64_t>(int64_t{x[k]})); });
    add("double", convert(F32, apply(Op::Sqrt, {convert(F64, i())})),
        [&](int k) { return static_cast<float>(std::sqrt(static_cast<double>(x[k]))); });
    add("fmodf", node(Op::Call, {F32}, {a(), b()}, 0, "fmodf"),
        [](int k) { return std::fmod(kData.a[k], kData.b[k]); });
    add("lgammaf", node(Op::Call, {F32}, {a()}, 0, "lgammaf"),
        [](int k) { return static_cast<float>(std::lgamma(double{kData.a[k]})); });
    const std::string text("\"\\?\?/\n\0\xff*/ 0123456", kCount);
    add("Text", convert(I32, node(Op::Load, {U8}, {node(Op::Text, {U8, 1, true, true}, {}, 0, text), at()})),
        [&](int k) { return static_cast<uint8_t>(text[k]); });
  }

  void add_vector_cases() {
    const Expr last = node(Op::Lane, {I32}, {i()}, lanes_ - 1);
    add("Splat of Lane", node(Op::Splat, {I32, lanes_}, {last}), [&](int k) { return kData.i[k | (lanes_ - 1)]; });
    std::vector<Expr> reversed;
    for (int lane = lanes_ - 1; lane >= 0; --lane) reversed.push_back(node(Op::Lane, {F32}, {b()}, lane));
    add("Vector", node(Op::Vector, {F32, lanes_}, reversed), [&](int k) { return kData.b[k ^ (lanes_ - 1)]; });
    for (int step = 1; step < lanes_; step *= 2)
      add("Swap", node(Op::Swap, {I32, lanes_}, {i()}, step), [&](int k) { return kData.i[k ^ step]; });
    add("scalar Select", apply(Op::Select, {compare(Op::Less, at(), number(1)), i(), j()}),
        [&](int k) { return (k < lanes_ ? kData.i : kData.j)[k]; });
    // The fifth of `i` is 1.
    const Expr one = convert(I64, node(Op::Load, {I32}, {field(I32, offsetof(Data, i)), number(4)}));
    for (const int count : {1, lanes_ - 1, lanes_}) {
      const Expr unknown = apply(Op::Mul, {one, number(count)});
      add("partial Load", node(Op::Load, {I32, lanes_}, {field(I32, offsetof(Data, j)), at(), unknown}),
          [&](int k) { return k % lanes_ < count ? kData.j[k] : 0; });
      add("partial Store", j(), [&](int k) { return k % lanes_ < count ? kData.j[k] : 7; }, unknown);
    }
  }

  const Cpu& cpu_;
  Block& body_;
  std::vector<ExpectedWord>& expected_;
  int lanes_ = 1;
};

Function make_run(const Target& target, int cpu, std::vector<ExpectedWord>& expected) {
  const Expr context = variable("context", pointer_to(Void));
  const Expr scratch = variable("scratch", pointer_to(U8));
  const Expr sizes = variable("sizes", pointer_to(I64));
  Block body = {{StatementKind::Let, "load", {cast(pointer_to(U32), scratch)}},
                {StatementKind::Comment, "ends in a backslash \\"}};
  CaseWriter(target.cpus[cpu], body, expected).write();
  body.push_back({StatementKind::Local, "sizes", {}, {}, {}, sizes->type, 1});
  body.push_back({StatementKind::Store, "", {sizes, number(0), number(std::ssize(expected))}});
  body.push_back(
      {StatementKind::Return, "", {node(Op::Call, {I32}, {context, number(0), scratch, sizes}, 0, "ingot_rt_output")}});
  return {fmt::format("run{}", cpu),
          {"*/ \"\n\xe2\x80\xae"},
          {{"context", context->type}, {"scratch", scratch->type}},
          {I32},
          body,
          cpu};
}

}  // namespace

Operations make_operations(const Target& target) {
  Operations result;
  Module& module = result.module;
  module.target = target;
  module.weights.bytes = sizeof kData;
  module.weights.pieces = {{0, Array::from_bytes({reinterpret_cast<const char*>(&kData), sizeof kData})}};

  const Expr bytes = variable("bytes", pointer_to(I64));
  module.functions.push_back({"plan",
                              {},
                              {{"context", pointer_to(Void)}, {"bytes", bytes->type}},
                              {I64},
                              {{StatementKind::Store, "", {bytes, number(0), number(-1)}},
                               {StatementKind::Return, "", {number(4 * kOutputWords)}}}});
  Entry entry{"main", {}, {{"words", DType::U32, {{-1, "", kOutputWords}}}}, "plan", {}, 4 * kOutputWords};
  for (int cpu = 0; cpu < target.cpus.size(); ++cpu) {
    module.functions.push_back(make_run(target, cpu, result.expected.emplace_back()));
    entry.run_functions.push_back(module.functions.back().name);
  }
  module.entries = {entry};
  return result;
}

}  // namespace ingot::test

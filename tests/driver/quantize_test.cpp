// --quantize, from the command line.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                 const std::string& attrs = "") {
  std::string text =
      fmt::format(R"(node {{ name: "{}" op: "{}" attr {{ key: "T" value {{ type: DT_FLOAT }} }} {})", name, op, attrs);
  for (const std::string& input : inputs) text += fmt::format(R"( input: "{}")", input);
  return text + " }\n";
}

std::vector<double> normal(int64_t count, int seed) {
  std::mt19937 random(seed);
  std::vector<double> values(count);
  for (double& value : values)
    value = (static_cast<double>(random() % 2001) + static_cast<double>(random() % 2001)) / 1000 - 2;
  return values;
}

std::string weights(const std::string& name, const Ints& shape, const std::vector<double>& values) {
  std::string tensor = "dtype: DT_FLOAT tensor_shape {";
  for (const int64_t size : shape) tensor += fmt::format(" dim {{ size: {} }}", size);
  tensor += " }";
  for (const double value : values) tensor += fmt::format(" float_val: {:.4f}", value);
  return fmt::format(
      R"(node {{ name: "{}" op: "Const" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} attr {{ key: "value" value {{ tensor {{ {} }} }} }} }})",
      name, tensor);
}

double relative_error(const Array& got, const Array& want) {
  double difference = 0, whole = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    difference += std::pow(got.double_at(i) - want.double_at(i), 2);
    whole += std::pow(want.double_at(i), 2);
  }
  return std::sqrt(difference / whole);
}

std::string fake_quant(const std::string& name, const std::string& input, double min, double max,
                       bool is_narrow = false) {
  return fmt::format(
      R"(node {{ name: "{}" op: "FakeQuantWithMinMaxArgs" input: "{}" attr {{ key: "min" value {{ f: {} }} }}
      attr {{ key: "max" value {{ f: {} }} }} attr {{ key: "narrow_range" value {{ b: {} }} }} }})",
      name, input, min, max, is_narrow);
}

const std::string kWindow =
    R"(attr { key: "padding" value { s: "SAME" } } attr { key: "strides" value { list { i: [1, 1, 1, 1] } } })";

// Two padded convolutions, with a bias and a ReLU between them. With an outlier, one channel between them is that
// large, and is then ignored, so that quantising the second layer's input loses the others.
std::string convolutions(double outlier = 0) {
  std::vector<double> bias = normal(32, 2), second = normal(int64_t{9} * 32 * 24, 3);
  if (outlier > 0) bias[0] = outlier;
  for (int i = 0; outlier > 0 && i < 9 * 24; ++i) second[i / 24 * 32 * 24 + i % 24] = 0;
  return weights("w", {3, 3, 20, 32}, normal(int64_t{9} * 20 * 32, 1)) + weights("b", {32}, bias) +
         weights("v", {3, 3, 32, 24}, second) + node("first", "Conv2D", {"x", "w"}, kWindow) +
         node("biased", "BiasAdd", {"first", "b"}) + node("relu", "Relu", {"biased"}) +
         node("second", "Conv2D", {"relu", "v"}, kWindow) + node("y", "Identity", {"second"});
}

// The same as training leaves them, with a pool between. The weights' range is wider than they are.
std::string trained_convolutions() {
  return weights("w", {3, 3, 20, 32}, normal(int64_t{9} * 20 * 32, 1)) +
         weights("v", {3, 3, 32, 24}, normal(int64_t{9} * 32 * 24, 3)) + fake_quant("wq", "w", -2.5, 2.5, true) +
         fake_quant("vq", "v", -2.5, 2.5, true) + fake_quant("xq", "x", -1.07, 1.6585) +
         node("first", "Conv2D", {"xq", "wq"}, kWindow) + node("relu", "Relu", {"first"}) +
         fake_quant("hq", "relu", 0, 20) +
         node("pool", "MaxPool", {"hq"}, kWindow + R"(attr { key: "ksize" value { list { i: [1, 2, 2, 1] } } })") +
         node("second", "Conv2D", {"pool", "vq"}, kWindow) + fake_quant("y", "second", -400, 400);
}

// A graph from `x` to `y`, three feeds, and its float result for the last.
class Network : public Workspace {
 public:
  explicit Network(const std::string& nodes) {
    write_file(path("net.pbtxt"),
               R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } })" + nodes);
    for (const int n : {0, 1, 2})
      save(fmt::format("{}.npz", n), {{"x", Array::from_doubles(DType::F32, {2, 5, 5, 20}, normal(1000, 10 + n))}});
    build({});
    exact = result("2.npz");
  }

  std::string build(const Command& flags, int status = 0) const {
    return ingot(
        status, concatenate({"compile", "net.pbtxt", "-o", "out", "--backend=llvm", "--input=x=?,5,5,20", "--output=y"},
                            flags));
  }

  Array result(const std::string& feed) const {
    ingot(0, {"run", "out", "--feed", feed, "--save=y.npz"});
    return load("y.npz", "y");
  }

  // On a feed that calibration has not seen.
  double error() const { return relative_error(result("2.npz"), exact); }

  // The number that the header defines.
  double macro(const std::string& name) const {
    const std::string header = read_file(path("out/model.h"));
    const size_t place = header.find("#define " + name + " ");
    REQUIRE(place != std::string::npos);
    return std::stod(header.substr(header.find_first_of("-0123456789", place + name.size() + 8)));
  }

  Array exact;
};

TEST_CASE("quantised layers are int8, and close to float") {
  const Network net(convolutions());
  CHECK_THAT(net.build({"--quantize=dynamic", "--dump-ir=optimize"}),
             mentions("2 of 2 layers") && mentions("i8[3,3,32,24]") && !mentions("f32[3,3,"));
  CHECK(net.error() == Approx(0.01).margin(0.008));
  const Command calibrated = {"--quantize=static", "--calibrate", "0.npz", "1.npz", "--dump-ir=optimize"};
  CHECK_THAT(net.build(calibrated), mentions("'y' has a relative error of 0.0") &&
                                        mentions("i8[size(%0, 0), 5, 5, 32] = compute") &&
                                        !mentions("5, 5, 32] = compute { f32"));
  CHECK(net.error() == Approx(0.015).margin(0.012));
  // Without vectors of floats, the tensor between the layers is made in fixed point.
  CHECK_THAT(net.build(concatenate(calibrated, {"--target=arm-none-eabi", "--no-build", "--max-dynamic-bytes=1M"})),
             mentions("5, 5, 32] = compute { i8(min(max(round_shift"));
  CHECK_THAT(net.build({"--quantize=dynamic", "--keep-float=relu", "--weights=int8", "--dump-ir=optimize"}),
             mentions("1 of 2 layers; in float are 'first'") && mentions("f32[3,3,20,32]"));
  CHECK_THAT(net.build({"--quantize=dynamic", "--keep-float=secnd"}, 1),
             mentions("'secnd' is no layer") && mentions("'second'"));
  CHECK_THAT(net.build({"--quantize=static"}, 1), mentions("needs --calibrate"));
}

TEST_CASE("the harmful layer is named, and a tolerance gives it as few bits as will do") {
  const Network net(convolutions(5000));
  const Command flags = {"--quantize=static", "--calibrate", "0.npz", "1.npz"};
  CHECK_THAT(net.build(flags), mentions("the most error alone are 'second'"));
  CHECK(net.error() > 0.2);
  CHECK_THAT(net.build(concatenate(flags, {"--tolerance=0.05", "--report=report.html"})),
             mentions("2 of 2 layers; in int16 are 'second'\n"));
  CHECK(net.error() < 0.05);
  CHECK_THAT(read_file(net.path("report.html")),
             mentions("<h2>Quantisation</h2>") && mentions(">int16<") && mentions("if it alone is int8"));
  CHECK_THAT(net.build(concatenate(flags, {"--tolerance=1e-6"}), 1), mentions("cannot be met"));
}

TEST_CASE("a layer that int16 does not save stays float") {
  const Network net(convolutions(1e6));
  CHECK_THAT(net.build({"--quantize=dynamic", "--calibrate=0.npz", "--tolerance=0.05"}),
             mentions("1 of 2 layers; in float are 'second'"));
  CHECK(net.error() < 0.05);
}

TEST_CASE("int8 inputs and outputs have their scales in the header") {
  const Network net(convolutions());
  net.build({"--quantize=static", "--calibrate", "0.npz", "1.npz", "--int8-io"});
  const double step = net.macro("MODEL_INPUT_X_SCALE"), zero = net.macro("MODEL_INPUT_X_ZERO_POINT");
  std::vector<double> levels = normal(1000, 12);
  for (double& x : levels) x = std::clamp(std::round(x / step) + zero, -128.0, 127.0);
  net.save("bytes.npz", {{"x", Array::from_doubles(DType::I8, {2, 5, 5, 20}, levels)}});
  const Array bytes = net.result("bytes.npz");
  REQUIRE(bytes.dtype() == DType::I8);
  const double scale = net.macro("MODEL_OUTPUT_Y_SCALE"), zero_point = net.macro("MODEL_OUTPUT_Y_ZERO_POINT");
  std::vector<double> reals;
  for (const int64_t level : bytes.to_ints()) reals.push_back(scale * (static_cast<double>(level) - zero_point));
  CHECK(relative_error(Array::from_doubles(DType::F32, bytes.shape(), reals), net.exact) < 0.03);
  CHECK_THAT(net.build({"--quantize=dynamic", "--int8-io"}, 2), mentions("needs --quantize static"));
}

TEST_CASE("a model trained with FakeQuant needs no calibration, and keeps its own levels") {
  const Network net(trained_convolutions());
  CHECK_THAT(net.build({"--quantize=static", "--dump-ir=optimize"}),
             mentions("quantised 2 of 2 layers\n") && mentions("ranges that the model was trained with") &&
                 !mentions("f32[size(%0, 0), 5, 5, 32]"));
  // Only a value halfway between two levels may differ. Other ranges would give 0.01.
  CHECK(net.error() < 0.003);
  net.build({"--quantize=static", "--int8-io"});
  CHECK(net.macro("MODEL_INPUT_X_SCALE") == Approx(0.0107));
  CHECK(net.macro("MODEL_INPUT_X_ZERO_POINT") == -28);
}

TEST_CASE("int4 weights take five bits, and a tolerance falls back to int8 ones") {
  const Network net(convolutions());
  // The first layer's sums are of 20 channels, which make no group.
  CHECK_THAT(
      net.build({"--weights=int4", "--dump-ir=optimize"}),
      mentions("i32[3,3,1,4,24]") && mentions("i32[3,3,1,24]") && mentions("i8[3,3,20,32]") && !mentions("f32[3,3,"));
  CHECK(net.error() == Approx(0.07).margin(0.02));
  CHECK_THAT(net.build({"--weights=int4", "--calibrate=0.npz", "--tolerance=0.02"}),
             mentions("in int8 weights are 'second'"));
  CHECK(net.error() < 0.02);
  CHECK_THAT(net.build({"--weights=int4", "--quantize=dynamic"}, 2), mentions("give one of them"));
}

}  // namespace
}  // namespace ingot::test

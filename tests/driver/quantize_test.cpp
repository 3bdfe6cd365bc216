// --quantize, from the command line.
#include <fmt/core.h>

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

// Two padded convolutions, with a bias and a ReLU between them. With `has_outlier`, one channel between them is huge,
// and is then ignored, so that quantising the second layer's input loses all the others.
class Network : public Workspace {
 public:
  explicit Network(bool has_outlier = false) {
    const std::string window =
        R"(attr { key: "padding" value { s: "SAME" } } attr { key: "strides" value { list { i: [1, 1, 1, 1] } } })";
    std::vector<double> bias = normal(24, 2), second = normal(int64_t{9} * 24 * 24, 3);
    if (has_outlier) bias[0] = 5000;
    for (int i = 0; has_outlier && i < 9 * 24; ++i) second[i / 24 * 24 * 24 + i % 24] = 0;
    write_file(path("net.pbtxt"),
               R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } })" +
                   weights("w", {3, 3, 20, 24}, normal(int64_t{9} * 20 * 24, 1)) + weights("b", {24}, bias) +
                   weights("v", {3, 3, 24, 24}, second) + node("first", "Conv2D", {"x", "w"}, window) +
                   node("biased", "BiasAdd", {"first", "b"}) + node("relu", "Relu", {"biased"}) +
                   node("second", "Conv2D", {"relu", "v"}, window));
    for (const int n : {0, 1, 2})
      save(fmt::format("{}.npz", n), {{"x", Array::from_doubles(DType::F32, {2, 5, 5, 20}, normal(1000, 10 + n))}});
    build({});
    exact_ = result();
  }

  std::string build(const Command& flags, int status = 0) const {
    return ingot(status, concatenate({"compile", "net.pbtxt", "-o", "out", "--backend=llvm", "--input=x=?,5,5,20",
                                      "--output=second"},
                                     flags));
  }

  // On a feed that calibration has not seen.
  double error() const {
    const Array got = result();
    double difference = 0, whole = 0;
    for (int64_t i = 0; i < got.size(); ++i) {
      difference += std::pow(got.double_at(i) - exact_.double_at(i), 2);
      whole += std::pow(exact_.double_at(i), 2);
    }
    return std::sqrt(difference / whole);
  }

 private:
  Array result() const {
    ingot(0, {"run", "out", "--feed=2.npz", "--save=y.npz"});
    return load("y.npz", "second");
  }

  Array exact_;
};

TEST_CASE("quantised layers are int8, and close to float") {
  const Network net;
  CHECK_THAT(net.build({"--quantize=dynamic", "--dump-ir=optimize"}),
             mentions("2 of 2 layers") && mentions("i8[3,3,24,24]") && !mentions("f32[3,3,"));
  CHECK(net.error() == Approx(0.01).margin(0.008));
  // The tensor between the layers is made in fixed point.
  CHECK_THAT(net.build({"--quantize=static", "--calibrate", "0.npz", "1.npz", "--dump-ir=optimize"}),
             mentions("'second' has a relative error of 0.0") &&
                 mentions("i8[size(%0, 0), 5, 5, 24] = compute { i8(min(max(round_shift"));
  CHECK(net.error() == Approx(0.015).margin(0.012));
  CHECK_THAT(net.build({"--quantize=dynamic", "--keep-float=relu"}), mentions("1 of 2 layers; in float are 'first'"));
  CHECK_THAT(net.build({"--quantize=dynamic", "--keep-float=secnd"}, 1),
             mentions("'secnd' is no layer") && mentions("'second'"));
  CHECK_THAT(net.build({"--quantize=static"}, 2), mentions("needs --calibrate"));
}

TEST_CASE("the harmful layer is named, and a tolerance keeps it in float") {
  const Network net(true);
  const Command flags = {"--quantize=static", "--calibrate=0.npz"};
  CHECK_THAT(net.build(flags), mentions("the most error alone are 'second'"));
  CHECK(net.error() > 0.2);
  CHECK_THAT(net.build(concatenate(flags, {"--tolerance=0.05", "--report=report.html"})),
             mentions("in float are 'second'"));
  CHECK(net.error() < 0.05);
  CHECK_THAT(read_file(net.path("report.html")), mentions("<h2>Quantisation</h2>") && mentions("if it alone is int8"));
  CHECK_THAT(net.build(concatenate(flags, {"--tolerance=1e-6"}), 1), mentions("cannot be met"));
}

}  // namespace
}  // namespace ingot::test

// Writes a text GraphDef, with control flow in dataflow form, as TensorFlow 1's Python does.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "compiler/support/array.h"
#include "compiler/support/function_ref.h"

namespace ingot::test {

// The same numbers everywhere, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  int below(size_t count) { return static_cast<int>(engine_() % count); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }
  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

 private:
  std::mt19937_64 engine_;
};

constexpr const char* kFloat = "DT_FLOAT";
constexpr const char* kInt = "DT_INT32";
constexpr const char* kLong = "DT_INT64";
constexpr const char* kBool = "DT_BOOL";
constexpr const char* kResource = "DT_RESOURCE";
constexpr const char* kVariant = "DT_VARIANT";

struct Tensor {
  std::string name;
  std::string type;
  int context = 0;

  // Another output of the same node.
  Tensor port(int number, std::string its_type) const;
};
using Tensors = std::vector<Tensor>;

// Attributes, as text to be joined with `+`.
std::string type_attr(const std::string& key, const std::string& type);
std::string int_attr(const std::string& key, int64_t number);
std::string bool_attr(const std::string& key, bool truth);
std::string string_attr(const std::string& key, const std::string& text);
std::string ints_attr(const std::string& key, const Ints& numbers);
std::string shape_attr(const std::string& key, const Ints& sizes);

class GraphWriter {
 public:
  std::string text() const { return text_ + "versions { producer: 1000 }\n"; }
  const std::vector<std::string>& initialisers() const { return initialisers_; }
  // Later nodes get this in front of their names.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  // Inputs from outside the current branch or loop go through Switch and Enter. So does `after`, a control input.
  Tensor node(const std::string& op, const std::string& type, const Tensors& inputs, const std::string& attrs = "",
              const Tensors& after = {});
  // The result and the attribute T have the type of the first input, unless `type` is given for the result.
  Tensor op(const std::string& op, const Tensors& inputs, const std::string& attrs = "", const std::string& type = "");
  Tensor constant(const Array& array);
  Tensor integer(int64_t number) { return constant(Array::from_ints(DType::I32, {}, {number})); }
  Tensor integers(const Ints& numbers);
  Tensor real(double number) { return constant(Array::from_doubles(DType::F32, {}, {number})); }
  Tensor placeholder(const std::string& name, const std::string& type, const Ints& shape);
  // At the top level only.
  Tensor variable(const Array& initial);
  void output(const std::string& name, const Tensor& tensor);

  Tensors cond(const Tensor& predicate, FunctionRef<Tensors(bool side)> branch);
  Tensors loop(const Tensors& initial, FunctionRef<Tensor(const Tensors&)> condition,
               FunctionRef<Tensors(const Tensors&)> body);

 private:
  struct Context {
    int parent = 0;
    // For a loop.
    std::string frame;
    // For a branch.
    Tensor predicate;
    bool side = false;
    std::string pivot;
    std::map<std::string, Tensor> captured;
  };

  std::string emit(const std::string& op, const std::vector<std::string>& inputs, const std::string& attrs,
                   std::string name = "");
  Tensor capture(const Tensor& tensor, int context);
  Tensor enter(const Tensor& outer, int context, bool is_constant);

  std::string text_;
  std::string prefix_;
  std::vector<std::string> initialisers_;
  std::vector<Context> contexts_ = {{}};
  int current_ = 0;
  int count_ = 0;
};

}  // namespace ingot::test

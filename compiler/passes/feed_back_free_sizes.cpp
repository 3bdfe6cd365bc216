// The function is built anew, since the inputs that stay may have taken their named sizes from one that goes.
#include "compiler/passes/feed_back_free_sizes.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "compiler/interpreter/serialised_state.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/passes/rewriter.h"

namespace ingot {

using namespace ir;

namespace {

const Input* find_input(const Function& function, const std::string& name) {
  const auto found = std::ranges::find(function.inputs, name, &Input::name);
  return found == function.inputs.end() ? nullptr : &*found;
}

Value* find_output(const Function& function, const std::string& name) {
  const auto found = std::ranges::find(function.output_names, name);
  return found == function.output_names.end() ? nullptr : function.body.yields[found - function.output_names.begin()];
}

Array first_contents(const Feedback& pair, const Input& input) {
  Ints shape;
  for (const InputSize& size : input.sizes) shape.push_back(size.fixed.value_or(0));
  if (!pair.initial) return {input.value->dtype(), shape};
  bool fits = pair.initial->dtype() == input.value->dtype() && pair.initial->rank() == input.value->rank();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis)
    fits = !input.sizes[axis].fixed || shape[axis] == pair.initial->shape()[axis];
  if (fits) return *pair.initial;
  throw refusal(pair, fmt::format("the initial value is {}{}, and the input is {}{}", to_string(pair.initial->dtype()),
                                  to_string(pair.initial->shape()), to_string(input.value->dtype()),
                                  describe_shape(input.value->shape())));
}

class FeedBackFreeSizes : public passes::Rewriter {
 public:
  FeedBackFreeSizes(Program& program, std::vector<Feedback> pairs)
      : Rewriter(program), program_(program), pairs_(std::move(pairs)) {}

 private:
  bool prepare(const Function& function) override {
    function_ = &function;
    return std::ranges::any_of(pairs_, [&](const Feedback& pair) { return find_input(function, pair.input); });
  }

  void declare_inputs(const Function& function) override {
    given_sizes_.clear();
    kept_sizes_.clear();
    for (const Input& input : function.inputs) {
      if (std::ranges::count(pairs_, input.name, &Feedback::input) > 0) continue;
      Value* value = builder().input(input.name, input.value->dtype(), input.sizes);
      bind(input.value, value);
      for (int axis = 0; axis < value->rank(); ++axis) given_sizes_.emplace(input.sizes[axis].name, value->size(axis));
    }
    given_sizes_.erase("");
    for (const Feedback& pair : pairs_) {
      if (const Input* input = find_input(function, pair.input)) bind(input->value, read(pair, *input));
    }
  }

  void rewrite_region(const Region& region) override {
    Rewriter::rewrite_region(region);
    if (&region != &function_->body) return;
    for (const Feedback& pair : pairs_) {
      const Input* input = find_input(*function_, pair.input);
      if (const Value* output = find_output(*function_, pair.output); input && output)
        check_output(pair, *input, map(output));
    }
    // Nothing is written before all is checked.
    for (const Feedback& pair : pairs_) {
      const Value* output = find_output(*function_, pair.output);
      if (output && find_input(*function_, pair.input))
        write_serialised(builder(), states_.at(pair.input), map(output));
    }
  }

  // Whether some output that is fed back has a size that follows from this one, but is not the same.
  bool grows(const Expr& size) const {
    return std::ranges::any_of(pairs_, [&](const Feedback& pair) {
      const Value* output = find_output(*function_, pair.output);
      return output && std::ranges::any_of(output->shape(), [&](const Expr& own) {
               return own != size && (contains(spelled_out(own), size) || !follows_from_input_sizes({own}));
             });
    });
  }

  Value* read(const Feedback& pair, const Input& input) {
    Builder& b = builder();
    b.set_origins({{pair.input, "--state"}});
    const auto [entry, is_new] = states_.emplace(pair.input, program_.states.size());
    if (is_new) program_.states.push_back({pair.input, serialise(first_contents(pair, input)), true});
    Type type{input.value->dtype()};
    for (const InputSize& size : input.sizes) type.shape.push_back(size.fixed ? Expr(*size.fixed) : Expr());
    Value* kept = read_serialised(b, entry->second, type);

    Shape shape = kept->shape();
    Expr fits = boolean(true);
    for (int axis = 0; axis < kept->rank(); ++axis) {
      const InputSize& size = input.sizes[axis];
      if (const auto given = given_sizes_.find(size.name); given != given_sizes_.end()) {
        fits = fits & equal(shape[axis], given->second);
        shape[axis] = given->second;
      } else if (!size.fixed) {
        if (!pair.initial && !grows(input.value->size(axis))) {
          throw refusal(
              pair,
              fmt::format("axis {} of the input has a free size, which neither grows nor is another input's", axis))
              .help(
                  fmt::format("fix it, or give it the name of another input's size, with --input {}=DIMS", pair.input));
        }
        shape[axis] = kept_size(size, shape[axis]);
      }
    }
    b.check(fits | equal(product(kept->shape()), 0),
            "the inputs' sizes are not those of the last call; reset the instance first");
    const auto zeros = [&] { return Values{b.fill(shape, zero(type.dtype))}; };
    return b.reshape(b.branch(fits, [&] { return Values{b.reshape(kept, shape)}; }, zeros)[0], shape);
  }

  // The states that share a name for a size share one expression for it.
  Expr kept_size(const InputSize& declared, const Expr& size) {
    Expr first = declared.name.empty() ? size : kept_sizes_.emplace(declared.name, size).first->second;
    builder().check(equal(size, first), "states that share a size have sizes {} and {}", {first, size});
    if (declared.bound)
      builder().check(less_equal(first, *declared.bound), "it has grown to {}, past its bound of {}",
                      {first, *declared.bound});
    return first;
  }

  void check_output(const Feedback& pair, const Input& input, const Value* output) {
    bool fits = output->dtype() == input.value->dtype() && output->rank() == input.value->rank();
    builder().set_origins({{pair.output, "--state"}});
    for (int axis = 0; fits && axis < output->rank(); ++axis) {
      const std::optional<int64_t>& fixed = input.sizes[axis].fixed;
      if (!fixed) continue;
      fits = !equal(output->size(axis), *fixed).is_false();
      builder().check(equal(output->size(axis), *fixed), "it is fed back, and has size {} where the input has {}",
                      {output->size(axis), *fixed});
    }
    if (!fits) {
      throw refusal(pair, fmt::format("the output is not {}{}, as the input is", to_string(input.value->dtype()),
                                      describe_shape(input.value->shape())));
    }
  }

  Program& program_;
  std::vector<Feedback> pairs_;
  const Function* function_ = nullptr;
  // By the input's name.
  std::map<std::string, int> states_;
  // By name: the sizes of the inputs that stay, and those that the states decide.
  std::map<std::string, Expr> given_sizes_, kept_sizes_;
};

}  // namespace

std::vector<Feedback> feed_back_free_sizes(Program& program, const std::vector<Feedback>& pairs) {
  std::vector<Feedback> free, fixed;
  for (const Feedback& pair : pairs) {
    bool is_free = false, is_written = false;
    for (const Function& function : program.functions) {
      const Input* input = find_input(function, pair.input);
      is_free |= input && !static_shape(input->value->shape());
      is_written |= input && find_output(function, pair.output);
    }
    if (is_free && !is_written)
      throw refusal(pair, fmt::format("there is no output '{}'", pair.output)).help("write it as in --output");
    if (std::ranges::count(free, pair.input, &Feedback::input) > 0) throw refusal(pair, "the input is fed twice");
    (is_free ? free : fixed).push_back(pair);
  }
  FeedBackFreeSizes(program, free).run();
  return fixed;
}

}  // namespace ingot

// The conveniences that op importers share.
#include "compiler/frontend/tensorflow/op_context.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/interpreter/fold.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Shapes, axes and paddings are short. This stops a huge tensor from being taken apart into expressions.
constexpr int64_t kMaxListedInts = 1 << 16;
// Arithmetic on values that are not constants takes time quadratic in their number.
constexpr int64_t kMaxComputedInts = 64;

// A check's message, with what is known of its details filled in.
std::string fill_in(std::string_view message, const Exprs& details) {
  std::string text;
  size_t next = 0;
  for (size_t at = 0; at < message.size(); ++at) {
    const std::string_view pair = message.substr(at, 2);
    if (pair == "{}" && next < details.size()) {
      const auto known = details[next++].as_int();
      text += known ? std::to_string(*known) : "?";
    } else {
      text += message[at];
    }
    if (pair == "{}" || pair == "{{") ++at;
  }
  return text;
}

Values branch_on_values(Builder& b, const Expr& selector, std::span<const int64_t> values,
                        FunctionRef<Values(int64_t)> each) {
  if (values.size() == 1) return each(values[0]);
  return b.branch(
      b.uniform(equal(selector, values[0])), [&] { return each(values[0]); },
      [&] { return branch_on_values(b, selector, values.subspan(1), each); });
}

DType known_dtype(const OpContext& ctx, std::string_view attr, DataType type) {
  if (const auto dtype = to_dtype(type)) return *dtype;
  ctx.refuse(fmt::format("attribute '{}' has {}, a type that Ingot lacks here", attr, to_string(type)),
             "export the model with another type, or cut the graph with --input or --output");
}

Value* integer_input(OpContext& ctx, int index) {
  Value* tensor = ctx.input(index);
  if (!is_integer(tensor->dtype())) {
    ctx.fail(fmt::format("input {} must hold integers, but holds {}", index, to_string(tensor->dtype())));
  }
  return tensor;
}

}  // namespace

Values OpContext::inputs(int first, int count) {
  Values tensors;
  for (int n = 0; n < count; ++n) tensors.push_back(input(first + n));
  return tensors;
}

void OpContext::set_outputs(const Values& tensors) {
  for (size_t n = 0; n < tensors.size(); ++n) set_output(static_cast<int>(n), tensors[n]);
}

Shape OpContext::input_shape(int index) { return builder().resolve(input(index)->shape()); }

Value* OpContext::input_of_rank(int index, int rank) {
  Value* tensor = input(index);
  if (tensor->rank() != rank) {
    fail(fmt::format("input {} must have rank {}, but has shape {}", index, rank, describe_shape(tensor->shape())));
  }
  return tensor;
}

Exprs OpContext::input_ints(int index) {
  Value* tensor = integer_input(*this, index);
  const auto shape = static_shape(input_shape(index));
  if (!shape) {
    refuse(fmt::format("the number of elements of input {} is known only at run time", index),
           "fix the sizes that it depends on, with --input NAME=DIMS");
  }
  const int64_t count = element_count(*shape);
  if (count > kMaxListedInts) fail(fmt::format("input {} has {} elements, which is too many", index, count));
  if (count > kMaxComputedInts && !tensor->constant) {
    refuse(fmt::format("input {} has {} elements, and at most {} may be computed at run time", index, count,
                       kMaxComputedInts),
           "make it a constant before you export the model");
  }
  Exprs elements;
  for (int64_t n = 0; n < count; ++n) {
    elements.push_back(builder().resolve(to_size(load(tensor, unflatten_index(n, to_shape(*shape))))));
  }
  return elements;
}

Expr OpContext::input_int(int index) {
  const Shape shape = input_shape(index);
  require(equal(product(shape), 1), fmt::format("input {} must have one element, but has {{}}", index),
          {product(shape)});
  return static_shape(shape) ? input_ints(index)[0]
                             : builder().resolve(to_size(load(integer_input(*this, index), Exprs(shape.size(), 0))));
}

Shape OpContext::input_sizes(int index) {
  Shape sizes = input_ints(index);
  for (Expr& size : sizes) size = require_size(*this, size, "a size");
  return sizes;
}

std::optional<Array> OpContext::try_constant(int index) {
  Value* tensor = input(index);
  if (tensor->constant) return tensor->constant;
  if (auto folded = evaluate_constant(tensor)) return folded;

  // A few sizes, each of which an earlier check may have pinned down.
  constexpr int64_t kFewElements = 64;
  const auto shape = static_shape(input_shape(index));
  if (!shape || element_count(*shape) > kFewElements) return std::nullopt;
  Array known(tensor->dtype(), *shape);
  for (int64_t n = 0; n < known.size(); ++n) {
    const Expr element = builder().resolve(load(tensor, unflatten_index(n, to_shape(*shape))));
    if (!element.is_constant()) return std::nullopt;
    known.set_bits(n, element.bits());
  }
  return known;
}

Array OpContext::constant(int index, std::string_view what) {
  auto known = try_constant(index);
  if (!known) {
    refuse(fmt::format("{} must be known at compile time", what), "make it a constant before you export the model");
  }
  return std::move(*known);
}

DType OpContext::dtype_attr(std::string_view name, std::optional<DType> fallback) {
  if (fallback && !node().has(name)) return *fallback;
  return known_dtype(*this, name, node().get<DataType>(name));
}

std::vector<DType> OpContext::dtypes_attr(std::string_view name) const {
  std::vector<DType> dtypes;
  for (const DataType type : node().get<std::vector<DataType>>(name, {}))
    dtypes.push_back(known_dtype(*this, name, type));
  return dtypes;
}

int OpContext::choice_attr(std::string_view name, const std::vector<std::string_view>& choices) const {
  const std::string chosen = node().get(name, std::string(choices[0]));
  const auto found = std::find(choices.begin(), choices.end(), chosen);
  if (found == choices.end()) fail(fmt::format("attribute '{}' cannot be '{}'", name, chosen));
  return static_cast<int>(found - choices.begin());
}

void OpContext::require(const Expr& condition, std::string message, const Exprs& details) {
  if (builder().resolve(condition).is_false()) fail(fill_in(message, builder().resolve(details)));
  builder().check(condition, std::move(message), details);
}

void OpContext::require_all(const Shape& domain, FunctionRef<Expr(const Exprs&)> condition, std::string message,
                            const Exprs& details) {
  if (domain.empty()) return require(condition({}), std::move(message), details);
  Builder& b = builder();
  Shape extents = b.resolve(domain);
  for (Expr& extent : extents) extent = b.uniform(extent);
  const Exprs position = inner_indices(extents);
  const Expr holds = condition(position);
  if (holds.is_true()) return;
  require(load(b.scalar(reduce(Reducer::Min, position, holds))), std::move(message), details);
}

Expr OpContext::require_equal(const Expr& a, const Expr& b, std::string_view what) {
  if (a != b) require(equal(a, b), fmt::format("{} differ: {{}} and {{}}", what), {a, b});
  return builder().resolve(b.is_constant() ? b : a);
}

Values OpContext::for_each_value(const Expr& selector, int64_t low, int64_t high, std::string_view what,
                                 FunctionRef<Values(int64_t)> each) {
  Builder& b = builder();
  const Expr value = b.uniform(b.resolve(to_size(selector)));
  const std::string message = fmt::format("{} is {{}}, outside [{}, {})", what, low, high);
  if (low >= high) fail(fill_in(message, {value}));
  require(greater_equal(value, low) & less(value, high), message, {value});
  if (const auto known = value.as_int()) return each(*known);

  // Some values may be impossible for these shapes. They fail when they come, and the others must still work.
  std::vector<int64_t> possible;
  std::optional<AlwaysFails> failure;
  std::vector<int> ranks;
  for (int64_t candidate = low; candidate < high; ++candidate) {
    try {
      std::vector<int> candidate_ranks;
      b.record({}, [&] {
        for (const Value* result : each(candidate)) candidate_ranks.push_back(result->rank());
      });
      if (!possible.empty() && candidate_ranks != ranks) {
        refuse(fmt::format("the result's rank depends on {}, which is known only at run time", what),
               "make it a constant before you export the model");
      }
      ranks = std::move(candidate_ranks);
      possible.push_back(candidate);
    } catch (const AlwaysFails& error) {
      failure = error;
      b.check(not_equal(value, candidate), fmt::format("{} is {{}}, which does not suit the shapes", what), {value});
    }
  }
  if (possible.empty()) throw AlwaysFails(*failure);
  return branch_on_values(b, value, possible, each);
}

void OpContext::fail(std::string_view message) const {
  throw AlwaysFails(fmt::format("{}: {}", describe(node()), message));
}

void OpContext::refuse(std::string_view message, std::string_view help) const {
  throw UserError(fmt::format("{}: {}", describe(node()), message)).help(help);
}

Expr require_size(OpContext& ctx, const Expr& size, std::string_view what) {
  const Expr checked = ctx.builder().uniform(size);
  ctx.require(greater_equal(checked, 0) & less_equal(checked, kMaxSize),
              fmt::format("{} must be from 0 to {}, not {{}}", what, kMaxSize), {checked});
  return checked;
}

std::string literal_message(std::string_view text) {
  std::string message;
  for (const char letter : text) message.append(letter == '{' ? 2 : 1, letter);
  return message;
}

}  // namespace ingot::tf

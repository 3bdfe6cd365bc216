// Checks that are settled while compiling where they can be, and at run time otherwise.
#include "compiler/tensor/checker.h"

#include <fmt/core.h>

namespace ingot::tensor {

using namespace ir;

namespace {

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

}  // namespace

void Checker::require(const Expr& condition, std::string message, const Exprs& details) {
  if (builder().resolve(condition).is_false()) fail(fill_in(message, builder().resolve(details)));
  builder().check(condition, std::move(message), details);
}

void Checker::require_all(const Shape& domain, FunctionRef<Expr(const Exprs&)> condition, std::string message,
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

Expr Checker::require_equal(const Expr& a, const Expr& b, std::string_view what) {
  if (a != b) require(equal(a, b), fmt::format("{} differ: {{}} and {{}}", what), {a, b});
  return builder().resolve(b.is_constant() ? b : a);
}

Values Checker::for_each_value(const Expr& selector, int64_t low, int64_t high, std::string_view what,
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

void Checker::fail(std::string_view message) const {
  throw AlwaysFails(fmt::format("{}: {}", describe_node(), message));
}

void Checker::refuse(std::string_view message, std::string_view help) const {
  throw UserError(fmt::format("{}: {}", describe_node(), message)).help(help);
}

Expr require_size(Checker& checker, const Expr& size, std::string_view what) {
  const Expr checked = checker.builder().uniform(size);
  checker.require(greater_equal(checked, 0) & less_equal(checked, kMaxSize),
                  fmt::format("{} must be from 0 to {}, not {{}}", what, kMaxSize), {checked});
  return checked;
}

}  // namespace ingot::tensor

// Parses OP=FUNCTION(ATTRIBUTES):RESULTS, and imports such an op as a call with stated result shapes.
#include "compiler/frontend/custom_op.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/ops/common.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::optional<int32_t> to_number(std::string_view word) {
  int32_t number = 0;
  const auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  return parsed.ec == std::errc() && parsed.ptr == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

// 2 for "in2", and -1 for any other word.
int input_number(std::string_view word) { return word.starts_with("in") ? to_number(word.substr(2)).value_or(-1) : -1; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  void parse_into(CustomOps& ops) {
    const std::string name(rest_.substr(0, rest_.find('=')));
    rest_.remove_prefix(name.size());
    if (name.empty()) refuse("the op's name");
    expect('=');
    CustomOp op{word("the name of a C function")};
    if (op.function[0] >= '0' && op.function[0] <= '9') refuse("a function name that starts with a letter");
    if (take('(')) list(')', [&] { op.attributes.push_back(word("an attribute's name")); });
    expect(':');
    do op.results.push_back(result());
    while (take(','));
    if (!rest_.empty()) refuse("',' or the end");
    if (!ops.emplace(name, std::move(op)).second) throw UserError(fmt::format("--custom-op names '{}' twice", name));
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw UserError(fmt::format("--custom-op '{}': expected {} after '{}'", text_, wanted,
                                text_.substr(0, text_.size() - rest_.size())))
        .help("write OP=FUNCTION:RESULTS, as in 'Whiten=whiten:in0' or 'Pool=pool(width):f32[in0.0,in0.1/width]'");
  }

  bool take(char wanted) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) refuse(fmt::format("'{}'", wanted));
  }

  std::string word(std::string_view what) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::string found(rest_.substr(0, rest_.find_first_not_of(kWordLetters)));
    if (found.empty()) refuse(what);
    rest_.remove_prefix(found.size());
    return found;
  }

  void list(char end, FunctionRef<void()> item) {
    if (take(end)) return;
    do item();
    while (take(','));
    expect(end);
  }

  SizeTerm term(char operation) {
    const std::string name = word("a size");
    if (const auto number = to_number(name)) return {operation, *number};
    if (input_number(name) < 0) return {operation, 0, -1, name};
    expect('.');
    const auto axis = to_number(word("an axis"));
    if (!axis) refuse("an axis");
    return {operation, *axis, input_number(name)};
  }

  std::vector<SizeTerm> size() {
    std::vector<SizeTerm> terms = {term('+')};
    for (size_t before = 0; before != terms.size();) {
      before = terms.size();
      for (const char operation : {'+', '-', '*', '/'}) {
        if (take(operation)) terms.push_back(term(operation));
      }
    }
    return terms;
  }

  CustomResult result() {
    CustomResult result;
    std::string type = word("a result");
    if (take('=')) result.name = std::exchange(type, word("a result"));
    result.dtype = parse_dtype(type);
    result.like_input = input_number(type);
    if (!result.dtype && result.like_input < 0)
      refuse("a type such as f32 or i64, or an input such as in0, in place of the last word");
    if (take('[')) {
      result.shape.emplace();
      list(']', [&] { result.shape->push_back(size()); });
      if (result.shape->size() > kMaxRank) refuse("fewer sizes");
    } else if (result.dtype) {
      refuse("a shape in brackets");
    }
    return result;
  }

  std::string_view text_;
  std::string_view rest_;
};

Expr evaluate(OpContext& ctx, const std::vector<SizeTerm>& terms) {
  Expr sum = 0;
  Expr sign = 1;
  Expr last = 0;
  for (const SizeTerm& term : terms) {
    Expr operand = term.attribute.empty() ? term.number : ctx.node().get<int64_t>(term.attribute);
    if (term.input >= 0) {
      const Shape shape = ctx.input_shape(term.input);
      if (term.number >= std::ssize(shape)) {
        ctx.refuse(fmt::format("input {} has no axis {}", term.input, term.number), "correct its --custom-op");
      }
      operand = shape[term.number];
    }
    if (term.operation == '*' || term.operation == '/') {
      last = term.operation == '*' ? last * operand : last / operand;
      continue;
    }
    sum = sum + sign * last;
    sign = term.operation == '+' ? 1 : -1;
    last = operand;
  }
  return require_size(ctx, sum + sign * last, "a size of its result");
}

template <typename T>
std::optional<std::vector<T>> items_of(const std::vector<Attr>& attrs) {
  std::vector<T> items;
  for (const Attr& attr : attrs) {
    if (!std::holds_alternative<T>(attr.value)) return std::nullopt;
    items.push_back(std::get<T>(attr.value));
  }
  return items;
}

Array attribute_as_array(OpContext& ctx, const std::string& name) {
  const auto found = ctx.node().attrs.find(name);
  if (found == ctx.node().attrs.end()) {
    ctx.refuse(fmt::format("it has no attribute '{}'", name),
               "correct its --custom-op, or export the model without stripping default attributes");
  }
  const Attr& attr = found->second;
  if (const auto* tensor = std::get_if<TensorAttr>(&attr.value)) return tensor->decode();
  const auto* list = std::get_if<std::vector<Attr>>(&attr.value);
  const std::vector<Attr> items = list ? *list : std::vector{attr};
  const Ints shape = list ? Ints{std::ssize(items)} : Ints{};
  if (const auto ints = items_of<int64_t>(items)) return Array::from_ints(DType::I64, shape, *ints);
  if (const auto reals = items_of<double>(items)) return Array::from_doubles(DType::F32, shape, *reals);
  if (const auto bools = items_of<bool>(items))
    return Array::from_ints(DType::Bool, shape, {bools->begin(), bools->end()});
  if (const auto strings = items_of<std::string>(items)) return Array::from_strings(shape, *strings);
  ctx.refuse(fmt::format("attribute '{}' is not a number, a string, a tensor or a list of the first two", name),
             "leave it out of --custom-op");
}

}  // namespace

CustomOps parse_custom_ops(const std::vector<std::string>& texts) {
  CustomOps ops;
  for (const std::string& text : texts) Parser(text).parse_into(ops);
  return ops;
}

void import_custom_op(OpContext& ctx, const CustomOp& op) {
  Values operands = ctx.inputs(0, ctx.input_count());
  for (const std::string& name : op.attributes)
    operands.push_back(ctx.builder().constant(attribute_as_array(ctx, name)));
  std::vector<Type> types;
  for (const CustomResult& result : op.results) {
    Type& type = types.emplace_back(Type{result.dtype ? *result.dtype : ctx.input(result.like_input)->dtype()});
    if (!result.shape) type.shape = ctx.input_shape(result.like_input);
    for (const auto& size : result.shape.value_or(std::vector<std::vector<SizeTerm>>())) {
      type.shape.push_back(evaluate(ctx, size));
    }
  }
  ctx.set_outputs(ctx.builder().call(op.function, operands, types, Effect::Foreign));
}

}  // namespace ingot::tf

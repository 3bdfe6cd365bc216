#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "compiler/ir/reductions.h"
#include "compiler/ir/scalar.h"
#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
#include "compiler/support/string_pool.h"

namespace ingot::ir {
namespace {

template <typename Items, typename Show>
std::string join(const Items& items, const Show& show, std::string_view separator = ", ") {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text += fmt::format("{}{}", i ? separator : "", show(items[i]));
  return text;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    quoted +=
        c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return quoted + '"';
}

std::string literal(DType dtype, Bits bits) {
  if (dtype == DType::String) return quote(string_text(bits));
  if (dtype == DType::Bool) return bits ? "true" : "false";
  if (dtype == DType::C64) {
    return fmt::format("complex(f32({}), f32({}))", literal(DType::F32, bits & 0xffffffff),
                       literal(DType::F32, bits >> 32));
  }
  if (is_integer(dtype)) return std::to_string(static_cast<int64_t>(bits));
  const double number = bits_to_double(dtype, bits);
  const std::string text =
      dtype == DType::F64 ? fmt::format("{}", number) : fmt::format("{}", static_cast<float>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

class Printer {
 public:
  explicit Printer(int64_t max_elements = 0) : max_elements_(max_elements) {}

  std::string program(const Program& program) {
    for (const State& state : program.states) {
      out_ += fmt::format("state {}{}{} {}\n", quote(state.name), state.grows ? " grows" : "",
                          state.is_random ? " random" : "", array(state.initial));
    }
    for (const Function& each : program.functions) function(each);
    return out_;
  }

  std::string expr(const Expr& e, bool is_nested = false) {
    if (!e) return "?";
    const auto shared = shared_.find(e);
    if (shared == shared_.end()) return spell(e, is_nested);
    if (!shared->second.empty()) return shared->second;
    shared->second = fmt::format("t{}", shared_count_++);
    return fmt::format("({} = {})", shared->second, spell(e, false));
  }

 private:
  // A long formula names its repeated parts, since written as a tree it can be exponentially longer.
  std::string formulas(const Exprs& list) {
    constexpr int kLong = 300, kWorthAName = 10;
    ExprSet seen;
    if (std::ranges::any_of(list, [](const Expr& e) { return e && e.weight() > kLong; })) {
      visit(list, [&](const Expr& parent) {
        for (const Expr& arg : parent.args()) {
          if (arg.weight() >= kWorthAName && !seen.insert(arg).second) shared_[arg];
        }
        return true;
      });
    }
    std::string text = exprs(list);
    shared_.clear();
    shared_count_ = 0;
    return text;
  }

  std::string spell(const Expr& e, bool is_nested) {
    const std::string_view type = to_string(e.dtype());
    switch (e.kind()) {
      case ExprKind::Constant: {
        const bool is_plain = !(is_integer(e.dtype()) || is_float(e.dtype())) || e.dtype() == DType::I64;
        return is_plain ? literal(e.dtype(), e.bits()) : fmt::format("{}({})", type, literal(e.dtype(), e.bits()));
      }
      case ExprKind::Index: return fmt::format("i{}", e.number());
      case ExprKind::Inner: return fmt::format("k{}", e.number());
      case ExprKind::Size: return fmt::format("size({}, {})", name(e.value()), e.number());
      case ExprKind::Load:
        return e.args().empty() ? name(e.value()) : fmt::format("{}[{}]", name(e.value()), exprs(e.args()));
      case ExprKind::Reduce: {
        const std::string axes =
            join(reduced_axes(e), [&](const Expr& k) { return fmt::format("k{}: {}", k.number(), expr(k.arg(0))); });
        return fmt::format("{}[{}]({})", to_string(reducer_of(e)), axes, expr(e.arg(0)));
      }
      case ExprKind::Cast: return fmt::format("{}({})", type, expr(e.arg(0)));
      case ExprKind::Bitcast: return fmt::format("bitcast({}, {})", type, expr(e.arg(0)));
      case ExprKind::Add:
      case ExprKind::Sub:
      case ExprKind::Mul: {
        const auto operand = [&](const Expr& arg) { return expr(arg, e.is(ExprKind::Mul) || !arg.is(ExprKind::Mul)); };
        const std::string text = join(e.args(), operand,
                                      e.is(ExprKind::Add)   ? " + "
                                      : e.is(ExprKind::Sub) ? " - "
                                                            : " * ");
        return is_nested ? "(" + text + ")" : text;
      }
      default: return fmt::format("{}({})", to_string(e.kind()), exprs(e.args()));
    }
  }

  std::string name(const Value* value) {
    return value ? fmt::format("%{}", numbers_.emplace(value, numbers_.size()).first->second) : "_";
  }
  std::string names(const Values& values) {
    return join(values, [&](const Value* value) { return name(value); });
  }
  std::string exprs(const Exprs& list) {
    return join(list, [&](const Expr& e) { return expr(e); });
  }

  std::string array(const Array& data) const {
    std::string elements = data.size() > max_elements_ ? "..." : "";
    for (int64_t i = 0; i < data.size() && data.size() <= max_elements_; ++i) {
      elements += (i ? ", " : "") + literal(data.dtype(), data.bits_at(i));
    }
    return fmt::format("{}{} {{{}}}", to_string(data.dtype()), ingot::to_string(data.shape()), elements);
  }

  std::string declaration(const Value* value) {
    Shape shape = value->shape();
    for (int axis = 0; axis < value->rank(); ++axis) {
      if (value->owns_size(axis)) shape[axis] = Expr();
    }
    const TypeKind kind = value->type.kind;
    const std::string label = name(value);
    std::string text = fmt::format("{}: {}{}[{}]", label,
                                   kind == TypeKind::Tensor ? ""
                                   : kind == TypeKind::List ? "list "
                                                            : "blank ",
                                   to_string(value->dtype()), exprs(shape));
    const Range range = value->range;
    if (range.low != INT64_MIN || range.high != INT64_MAX) text += fmt::format(" in [{}, {}]", range.low, range.high);
    return text;
  }

  std::string declarations(const Values& values) {
    return join(values, [&](const Value* value) { return declaration(value); });
  }

  void line(std::string_view text) { out_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }

  void constant(const Value* value) {
    if (value->constant && !numbers_.contains(value))
      line(fmt::format("constant {} {}", name(value), array(*value->constant)));
  }

  void region(const Region& body) {
    ++depth_;
    for (const Op* each : body.ops) op(*each);
    if (!body.yields.empty()) line("yield " + names(body.yields));
    --depth_;
  }

  void op(const Op& op) {
    std::string text = op.results.empty() ? "" : declarations(op.results) + " = ";
    text += to_string(op.kind);
    if (!op.text.empty()) text += " " + quote(op.text);
    if (op.number >= 0) text += fmt::format(" #{}", op.number);
    if (op.effect != Effect::None) text += fmt::format(" {}", to_string(op.effect));
    if (!op.operands.empty()) text += fmt::format(" ({})", names(op.operands));
    if (!op.arguments.empty()) text += fmt::format(" as ({})", declarations(op.arguments));
    if (op.kind == OpKind::Update) text += fmt::format(" over [{}]", exprs(op.domain));
    if (!op.exprs.empty()) text += fmt::format(" {{ {} }}", formulas(op.exprs));
    if (op.condition && op.kind != OpKind::While) text += fmt::format(" on {}", expr(op.condition));
    for (const Origin& origin : op.origins) text += fmt::format(" @{} {}", quote(origin.node), quote(origin.op));
    line(text);
    if (op.regions.empty()) return;
    region(op.regions[0]);
    line(op.kind == OpKind::If ? "else" : "continue on " + expr(op.condition));
    region(op.regions[1]);
    line("end");
  }

  static std::string quantization(const std::map<std::string, Quantization>& ports, const std::string& port) {
    const auto found = ports.find(port);
    if (found == ports.end()) return "";
    return fmt::format(" scale {} zero_point {}", found->second.scale, found->second.zero_point);
  }

  void function(const Function& function) {
    numbers_.clear();
    line("function " + quote(function.name));
    ++depth_;
    for (const Input& input : function.inputs) {
      const std::string sizes = join(input.sizes, [](const InputSize& size) {
        if (size.fixed) return std::to_string(*size.fixed);
        return (size.name.empty() ? "?" : quote(size.name)) + (size.bound ? fmt::format(" up_to {}", *size.bound) : "");
      });
      line(fmt::format("input {} {} {}[{}]{}", name(input.value), quote(input.name), to_string(input.value->dtype()),
                       sizes, quantization(function.input_quantization, input.name)));
    }
    for_each_op(function.body, [&](const Op& op) { for_each_use(op, [&](Value* used, bool) { constant(used); }); });
    for (const Value* output : function.body.yields) constant(output);
    for (const Op* each : function.body.ops) op(*each);
    for (size_t i = 0; i < function.output_names.size(); ++i) {
      const std::string& port = function.output_names[i];
      line(fmt::format("output {} {}{}", name(function.body.yields[i]), quote(port),
                       quantization(function.output_quantization, port)));
    }
    --depth_;
    line("end");
  }

  int64_t max_elements_;
  int depth_ = 0;
  // The repeated parts of the formula being printed. A name is empty until its part has been written out.
  ExprMap<std::string> shared_;
  int shared_count_ = 0;
  std::string out_;
  std::unordered_map<const Value*, size_t> numbers_;
};

}  // namespace

std::string_view to_string(OpKind kind) {
  constexpr std::string_view kNames[] = {
      "compute",     "update", "reshape", "concat",   "resize",    "allocate", "call",     "check",       "read_state",
      "write_state", "if",     "while",   "list_new", "list_from", "list_get", "list_set", "list_resize", "list_stack"};
  return kNames[static_cast<int>(kind)];
}

std::string_view to_string(Effect effect) {
  constexpr std::string_view kNames[] = {"pure", "may_fail", "draws", "writes", "foreign"};
  return kNames[static_cast<int>(effect)];
}

std::string print(const Program& program, int64_t max_elements) { return Printer(max_elements).program(program); }

std::string to_string(const Expr& expr) { return Printer().expr(expr); }

std::string describe_shape(const Exprs& shape) {
  return "[" +
         join(shape, [](const Expr& size) { return size.as_int() ? std::to_string(*size.as_int()) : "?"; }, ",") + "]";
}

}  // namespace ingot::ir

#include <cstdlib>
#include <map>

#include "compiler/ir/builder.h"
#include "compiler/ir/lexer.h"
#include "compiler/ir/scalar.h"
#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
#include "compiler/support/string_pool.h"

namespace ingot::ir {
namespace {

using Token = Lexer::Kind;

template <typename Enum>
std::optional<Enum> find_named(std::string_view name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (to_string(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Program program() {
    while (lexer_.kind() != Token::End) {
      if (lexer_.accept("state")) {
        State& state = program_.states.emplace_back();
        state.name = lexer_.take(Token::Quoted);
        state.grows = lexer_.accept("grows");
        state.is_random = lexer_.accept("random");
        state.initial = array();
      } else {
        function();
      }
      lexer_.take(Token::LineEnd);
    }
    return std::move(program_);
  }

 private:
  void list(std::string_view open, std::string_view close, FunctionRef<void()> item) {
    lexer_.expect(open);
    if (lexer_.accept(close)) return;
    do item();
    while (lexer_.accept(","));
    lexer_.expect(close);
  }

  Exprs exprs(std::string_view open, std::string_view close) {
    Exprs all;
    list(open, close, [&] { all.push_back(lexer_.accept("?") ? Expr() : expr()); });
    return all;
  }

  DType dtype() {
    const std::optional<DType> type = parse_dtype(lexer_.token());
    if (!type) lexer_.fail("expected a type");
    lexer_.take(Token::Word);
    return *type;
  }

  Value* value() {
    if (lexer_.accept("_")) return nullptr;
    const auto found = values_.find(lexer_.token());
    if (found == values_.end()) lexer_.fail("this value is not defined");
    lexer_.take(Token::Word);
    return found->second;
  }

  Expr number() {
    const std::string sign = lexer_.is_at("-") ? "-" : "";
    Lexer ahead = lexer_;
    ahead.accept("-");
    if (ahead.token().find_first_not_of("0123456789") == std::string::npos) return lexer_.take_integer();
    lexer_ = ahead;
    return real(DType::F64, std::strtod((sign + lexer_.take(lexer_.kind())).c_str(), nullptr));
  }

  Expr reduction(Reducer reducer) {
    Exprs axes;
    list("[", "]", [&] {
      const std::string name = lexer_.take(Token::Word);
      lexer_.expect(":");
      Exprs extents(std::strtoul(name.c_str() + 1, nullptr, 10) % 32 + 1, Expr(1));
      extents.back() = expr();
      axes.push_back(positions_[name] = inner_indices(extents).back());
    });
    return reduce(reducer, axes, exprs("(", ")").at(0));
  }

  Expr named(const std::string& name) {
    if (name == "true" || name == "false") return boolean(name == "true");
    if (lexer_.accept("=")) return positions_[name] = expr();
    if (const auto position = positions_.find(name); position != positions_.end() && !lexer_.is_at("("))
      return position->second;
    if (const auto type = parse_dtype(name)) return cast(*type, exprs("(", ")").at(0));
    if (const auto reducer = find_named(name, Reducer::Max)) return reduction(*reducer);
    const std::optional<ExprKind> kind = find_named(name, ExprKind::LessEqual);
    if (kind == ExprKind::Size || kind == ExprKind::Bitcast) {
      lexer_.expect("(");
      const Value* tensor = kind == ExprKind::Size ? value() : nullptr;
      const DType type = tensor ? DType::I64 : dtype();
      lexer_.expect(",");
      Expr result = tensor ? tensor->shape().at(lexer_.take_integer()) : bitcast(type, expr());
      lexer_.expect(")");
      return result;
    }
    if (!kind || *kind < ExprKind::When) lexer_.fail("'" + name + "' is not an operator");
    return apply(*kind, exprs("(", ")"));
  }

  Expr primary() {
    if (lexer_.is_at("(")) return exprs("(", ")").at(0);
    if (lexer_.kind() == Token::Quoted) return from_bits(DType::String, intern_string(lexer_.take(Token::Quoted)));
    if (lexer_.kind() == Token::Number || lexer_.is_at("-") || lexer_.is_at("inf") || lexer_.is_at("nan"))
      return number();
    if (!lexer_.token().starts_with('%')) return named(lexer_.take(Token::Word));
    Value* tensor = value();
    const Exprs position = lexer_.is_at("[") ? exprs("[", "]") : Exprs();
    if (position.size() != tensor->rank()) lexer_.fail("the number of indices is not the rank");
    return load(tensor, position);
  }

  Expr term() {
    Expr result = primary();
    while (lexer_.accept("*")) result = result * primary();
    return result;
  }

  Expr expr() {
    Expr result = term();
    while (lexer_.is_at("+") || lexer_.is_at("-")) {
      const bool adds = lexer_.take(Token::Symbol) == "+";
      result = adds ? result + term() : result - term();
    }
    return result;
  }

  Array array() {
    const DType type = dtype();
    Ints shape;
    list("[", "]", [&] { shape.push_back(lexer_.take_integer()); });
    Array data(type, shape);
    int64_t count = 0;
    list("{", "}", [&] {
      if (lexer_.accept(".")) {
        while (lexer_.accept(".")) count = data.size();
        return;
      }
      if (count == data.size()) lexer_.fail("too many elements");
      data.set_bits(count++, cast(type, expr()).bits());
    });
    if (count != data.size()) lexer_.fail("too few elements");
    return data;
  }

  Value* declaration(Op* op, int scope) {
    const std::string name = lexer_.take(Token::Word);
    lexer_.expect(":");
    const TypeKind kind = lexer_.accept("list")    ? TypeKind::List
                          : lexer_.accept("blank") ? TypeKind::BlankList
                                                   : TypeKind::Tensor;
    const DType type = dtype();
    Value* declared = values_[name] = function_->new_value({type, exprs("[", "]"), kind}, op, scope);
    if (lexer_.accept("in")) {
      const Exprs ends = exprs("[", "]");
      declared->range = {ends.at(0).range().low, ends.at(1).range().high};
    }
    return declared;
  }

  void region(Region& body) {
    lexer_.take(Token::LineEnd);
    while (!lexer_.is_at("end") && !lexer_.is_at("else") && !lexer_.is_at("continue")) {
      statement(body);
      lexer_.take(Token::LineEnd);
    }
  }

  void regions(Op& op, int header_scope) {
    op.regions.resize(2);
    op.regions[0].scope = header_scope;
    region(op.regions[0]);
    lexer_.expect(op.kind == OpKind::If ? "else" : "continue");
    if (op.kind == OpKind::While) {
      lexer_.expect("on");
      op.condition = expr();
    }
    op.regions[1].scope = function_->new_scope();
    region(op.regions[1]);
    lexer_.expect("end");
  }

  void op(Region& parent) {
    Op& op = *parent.ops.emplace_back(function_->new_op(OpKind::Compute));
    while (lexer_.token().starts_with('%')) {
      op.results.push_back(declaration(&op, parent.scope));
      if (!lexer_.accept(",")) lexer_.expect("=");
    }
    const std::optional<OpKind> kind = find_named(lexer_.token(), OpKind::ListStack);
    if (!kind || (kind == OpKind::Compute && op.results.empty())) lexer_.fail("expected an op");
    lexer_.take(Token::Word);
    op.kind = *kind;
    if (lexer_.kind() == Token::Quoted) op.text = lexer_.take(Token::Quoted);
    if (lexer_.accept("#")) op.number = static_cast<int>(lexer_.take_integer());
    if (const auto effect = find_named(lexer_.token(), Effect::Foreign)) {
      op.effect = *effect;
      lexer_.take(Token::Word);
    }
    if (lexer_.is_at("(")) list("(", ")", [&] { op.operands.push_back(value()); });
    const int inner_scope = function_->new_scope();
    if (lexer_.accept("as")) list("(", ")", [&] { op.arguments.push_back(declaration(&op, inner_scope)); });
    op.domain = op.kind == OpKind::Compute ? op.result()->shape() : lexer_.accept("over") ? exprs("[", "]") : Shape();
    positions_.clear();
    for (const Expr& position : indices(op.domain))
      positions_.emplace("i" + std::to_string(positions_.size()), position);
    if (lexer_.is_at("{")) op.exprs = exprs("{", "}");
    if (lexer_.accept("on")) op.condition = expr();
    while (lexer_.accept("@")) op.origins.push_back({lexer_.take(Token::Quoted), lexer_.take(Token::Quoted)});
    if (op.kind == OpKind::If || op.kind == OpKind::While) regions(op, inner_scope);
  }

  void quantization(std::map<std::string, Quantization>& ports, const std::string& port) {
    if (!lexer_.accept("scale")) return;
    ports[port].scale = std::strtof(lexer_.take(Token::Number).c_str(), nullptr);
    lexer_.expect("zero_point");
    ports[port].zero_point = static_cast<int32_t>(lexer_.take_integer());
  }

  void input() {
    const std::string label = lexer_.take(Token::Word);
    const std::string name = lexer_.take(Token::Quoted);
    const DType type = dtype();
    std::vector<InputSize> sizes;
    list("[", "]", [&] {
      InputSize& size = sizes.emplace_back();
      if (lexer_.kind() == Token::Quoted) {
        size.name = lexer_.take(Token::Quoted);
      } else if (!lexer_.accept("?")) {
        size.fixed = lexer_.take_integer();
      }
      if (lexer_.accept("up_to")) size.bound = lexer_.take_integer();
    });
    values_[label] = Builder(program_, *function_).input(name, type, sizes);
    quantization(function_->input_quantization, name);
  }

  void statement(Region& body) {
    if (lexer_.accept("input")) {
      input();
    } else if (lexer_.accept("constant")) {
      const std::string name = lexer_.take(Token::Word);
      values_[name] = function_->new_constant(array());
      // Its zeros may stand for elements that were left out, so loads from it must not fold.
      values_[name]->is_splat = values_[name]->constant->size() == 1;
    } else if (lexer_.accept("output")) {
      body.yields.push_back(value());
      function_->output_names.push_back(lexer_.take(Token::Quoted));
      quantization(function_->output_quantization, function_->output_names.back());
    } else if (lexer_.accept("yield")) {
      do body.yields.push_back(value());
      while (lexer_.accept(","));
    } else {
      op(body);
    }
  }

  void function() {
    lexer_.expect("function");
    function_ = &program_.functions.emplace_back();
    function_->name = lexer_.take(Token::Quoted);
    values_.clear();
    region(function_->body);
    lexer_.expect("end");
  }

  Lexer lexer_;
  Program program_;
  Function* function_ = nullptr;
  std::map<std::string, Value*> values_;
  // "i0", "k0", "t0" and so on, in the op being read.
  std::map<std::string, Expr> positions_;
};

}  // namespace

Program parse(std::string_view text) { return Parser(text).program(); }

}  // namespace ingot::ir

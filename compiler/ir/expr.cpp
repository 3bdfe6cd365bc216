// Interning and reference counting of expression nodes.
#include "compiler/ir/expr.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/named_sizes.h"
#include "compiler/ir/program.h"
#include "compiler/ir/range.h"
#include "compiler/support/error.h"

namespace ingot::ir {

struct ExprNode {
  ExprKind kind;
  DType dtype;
  Exprs args;
  Bits bits;
  Value* value;
  // An address can come back for another value; an id cannot.
  uint64_t value_id;
  size_t hash = 0;
  uint64_t id = 0;
  Range range = {};
  uint32_t references = 0;
  uint32_t index_mask = 0;
  uint32_t inner_mask = 0;
  int weight = 1;
  bool has_reduce = false;
  bool has_load = false;
  bool is_uniform = true;
};

namespace {

constexpr int kMaxWeight = 1 << 24;

struct NodeHash {
  size_t operator()(const ExprNode* node) const noexcept { return node->hash; }
};

struct NodeEqual {
  bool operator()(const ExprNode* a, const ExprNode* b) const {
    return a->hash == b->hash && a->kind == b->kind && a->dtype == b->dtype && a->bits == b->bits &&
           a->value_id == b->value_id && a->args == b->args;
  }
};

using Table = std::unordered_set<ExprNode*, NodeHash, NodeEqual>;

Table& table() {
  // Never destroyed, so that static expressions may outlive it.
  static Table* const nodes = new Table;
  return *nodes;
}

size_t hash_node(const ExprNode& node) {
  uint64_t hash = static_cast<uint64_t>(node.kind) << 8 | static_cast<uint64_t>(node.dtype);
  const auto mix = [&](uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  };
  mix(node.bits);
  mix(node.value_id);
  for (const Expr& arg : node.args) mix(arg.id());
  return hash;
}

void summarize(ExprNode& node) {
  const bool is_position = node.kind == ExprKind::Index || node.kind == ExprKind::Inner;
  for (const Expr& arg : node.args) {
    node.index_mask |= arg.index_mask();
    node.inner_mask |= arg.inner_mask();
    node.has_reduce |= arg.has_reduce();
    node.is_uniform &= arg.is_uniform();
    if (is_position) continue;
    node.has_load |= arg.has_load();
    node.weight = std::min(kMaxWeight, node.weight + arg.weight());
  }
  if (is_position) {
    INGOT_ASSERT(node.bits < 32);
    (node.kind == ExprKind::Index ? node.index_mask : node.inner_mask) |= 1u << node.bits;
    node.is_uniform = false;
  } else if (node.kind == ExprKind::Load) {
    node.has_load = !is_named_size(node.value) || !names_an_input_size(*node.value->op);
    node.is_uniform = node.args.empty();
  } else if (node.kind == ExprKind::Reduce) {
    node.has_reduce = true;
    node.inner_mask = 0;
    node.is_uniform = false;
  }
}

}  // namespace

Expr Expr::make(ExprKind kind, DType dtype, Exprs args, Bits bits, Value* value) {
  static uint64_t last_id = 0;
  ExprNode probe{kind, dtype, std::move(args), bits, value, value ? value->id : 0};
  probe.hash = hash_node(probe);
  Expr result;
  if (const auto found = table().find(&probe); found != table().end()) {
    result.node_ = *found;
    ++result.node_->references;
    return result;
  }
  summarize(probe);
  probe.id = ++last_id;
  probe.references = 1;
  result.node_ = new ExprNode(std::move(probe));
  table().insert(result.node_);
  result.node_->range = compute_range(result);
  return result;
}

Expr Expr::from_int(int64_t number) { return make(ExprKind::Constant, DType::I64, {}, static_cast<Bits>(number)); }

Expr::Expr(const Expr& other) : node_(other.node_) {
  if (node_) ++node_->references;
}

Expr& Expr::operator=(Expr other) noexcept {
  std::swap(node_, other.node_);
  return *this;
}

Expr::~Expr() {
  if (!node_ || --node_->references > 0) return;
  table().erase(node_);
  delete node_;
}

ExprKind Expr::kind() const { return node_->kind; }
DType Expr::dtype() const { return node_->dtype; }
const Exprs& Expr::args() const { return node_->args; }
Value* Expr::value() const { return node_->value; }
Bits Expr::bits() const { return node_->bits; }
uint64_t Expr::id() const { return node_->id; }
Range Expr::range() const { return node_->range; }
uint32_t Expr::index_mask() const { return node_->index_mask; }
uint32_t Expr::inner_mask() const { return node_->inner_mask; }
bool Expr::has_reduce() const { return node_->has_reduce; }
bool Expr::has_load() const { return node_->has_load; }
bool Expr::is_uniform() const { return node_->is_uniform; }
int Expr::weight() const { return node_->weight; }

std::optional<int64_t> Expr::as_int() const {
  if (!node_ || !is_constant() || !(is_integer(dtype()) || dtype() == DType::Bool)) return std::nullopt;
  return static_cast<int64_t>(bits());
}

}  // namespace ingot::ir

#include "compiler/passes/tune/share_tied_weights.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "compiler/ir/offsets.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// Every CPU's tiles can read panels of this width.
constexpr int64_t kPanelWidth = 16;

// An array as the right-hand matrix of a product, which has `columns` sums of `depth` terms.
struct Matrix {
  Array array;
  int64_t depth = 0;
  // Whether each column's terms lie together, as the rows of an embedding table do.
  bool is_by_column = false;

  int64_t columns() const { return array.size() / depth; }
  const std::byte* at(int64_t column, int64_t k) const {
    return array.data() + (is_by_column ? column * depth + k : k * columns() + column) * byte_size(array.dtype());
  }
};

bool are_equal(const Matrix& a, const Matrix& b) {
  if (a.array.dtype() != b.array.dtype() || a.array.size() != b.array.size()) return false;
  if (a.array.data() == b.array.data()) return a.is_by_column == b.is_by_column;
  for (int64_t column = 0; column < a.columns(); ++column) {
    for (int64_t k = 0; k < a.depth; ++k) {
      if (std::memcmp(a.at(column, k), b.at(column, k), byte_size(a.array.dtype())) != 0) return false;
    }
  }
  return true;
}

Array pack(const Matrix& matrix) {
  const int64_t bytes = byte_size(matrix.array.dtype());
  Array packed(matrix.array.dtype(),
               {align_up(matrix.columns(), kPanelWidth) / kPanelWidth, matrix.depth, kPanelWidth});
  for (int64_t column = 0; column < matrix.columns(); ++column) {
    std::byte* first =
        packed.data() + (column / kPanelWidth * matrix.depth * kPanelWidth + column % kPanelWidth) * bytes;
    for (int64_t k = 0; k < matrix.depth; ++k)
      std::memcpy(first + k * kPanelWidth * bytes, matrix.at(column, k), bytes);
  }
  return packed;
}

bool is_lookup(const Expr& read) { return read.args().size() > 1 && !collect(read.args(), ExprKind::Load).empty(); }

// What the kernels of a program do with its constants.
class Uses {
 public:
  explicit Uses(const Program& program) {
    for (const Function& function : program.functions) for_each_op(function.body, [&](const Op& op) { note(op); });
  }

  std::vector<Matrix> multiplied;
  std::vector<Array> looked_up;
  // Products read these along their columns in some other way, which a packed table would make slow.
  std::set<const std::byte*> must_stay;

 private:
  void note(const Op& op) {
    Exprs axes = indices(op.domain);
    std::erase(axes, Expr(0));
    for (const Expr& sum : collect(op.exprs, is_product)) {
      for (const Expr& read : collect({sum}, ExprKind::Load)) {
        if (read.value()->constant && !axes.empty() && uses_axis(read, axes.back()))
          note_factor(sum, read, axes.back());
      }
    }
    for (const Expr& read : collect(op.exprs, ExprKind::Load)) {
      const std::optional<Array>& table = read.value()->constant;
      if (!table || !is_lookup(read)) continue;
      const auto is_it = [&](const Array& other) { return other.data() == table->data(); };
      if (std::ranges::none_of(looked_up, is_it)) looked_up.push_back(*table);
    }
  }

  void note_factor(const Expr& sum, const Expr& read, const Expr& column) {
    const Array& array = *read.value()->constant;
    // A product may take one row that is looked up for each of its results, as a norm of the embeddings does.
    if (is_lookup(read) && !uses_axis(read.args().back(), column)) return;
    const Expr k = reduced_axes(sum).back();
    Matrix matrix{array, k.arg(0).as_int().value_or(0)};
    bool is_plain = sum.dtype() == DType::F32 && matrix.depth > 0 && array.size() % matrix.depth == 0 &&
                    column.arg(0).as_int().value_or(0) >= kPanelWidth;
    if (is_plain) {
      matrix.is_by_column = offset_of(read) == column * matrix.depth + k;
      is_plain = matrix.is_by_column || offset_of(read) == k * matrix.columns() + column;
    }
    const auto [earlier, is_new] = layouts_.emplace(array.data(), std::pair(matrix.depth, matrix.is_by_column));
    if (!is_plain || earlier->second != std::pair(matrix.depth, matrix.is_by_column)) {
      must_stay.insert(array.data());
    } else if (is_new) {
      multiplied.push_back(matrix);
    }
  }

  std::map<const std::byte*, std::pair<int64_t, bool>> layouts_;
};

class ShareTiedWeights : public Rewriter {
 public:
  explicit ShareTiedWeights(Program& program) : Rewriter(program) {
    const Uses uses(program);
    for (const Array& table : uses.looked_up) {
      for (const Matrix& factor : uses.multiplied) {
        if (!uses.must_stay.contains(table.data()) && !uses.must_stay.contains(factor.array.data())) tie(table, factor);
      }
    }
  }

 private:
  struct Tied {
    Matrix matrix;
    Array packed;
  };

  // The factor may be the table itself, or a copy that an exporter or constant folding has transposed.
  void tie(const Array& table, const Matrix& factor) {
    for (const bool is_by_column : {true, false}) {
      const Matrix rows{table, factor.depth, is_by_column};
      if (!are_equal(rows, factor)) continue;
      const auto known = tied_.find(table.data());
      if (known != tied_.end() && (known->second.matrix.depth != rows.depth || !are_equal(known->second.matrix, rows)))
        return;
      const Array packed = known == tied_.end() ? pack(factor) : known->second.packed;
      tied_.emplace(table.data(), Tied{rows, packed});
      tied_.emplace(factor.array.data(), Tied{factor, packed});
      return;
    }
  }

  bool prepare(const Function&) override {
    constants_.clear();
    return !tied_.empty();
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (!expr.is(ExprKind::Load) || !expr.value()->constant) return {};
    const auto found = tied_.find(expr.value()->constant->data());
    if (found == tied_.end()) return {};
    const auto& [matrix, packed] = found->second;
    const Expr offset = recurse(offset_of(expr));
    const Expr column = matrix.is_by_column ? offset / matrix.depth : offset % matrix.columns();
    const Expr k = matrix.is_by_column ? offset % matrix.depth : offset / matrix.columns();
    Value*& tensor = constants_[packed.data()];
    if (!tensor) tensor = builder().constant(packed);
    return load(tensor, {column / kPanelWidth, k, column % kPanelWidth});
  }

  // By the address of the original's elements.
  std::map<const std::byte*, Tied> tied_;
  std::map<const std::byte*, Value*> constants_;
};

}  // namespace

void share_tied_weights(Program& program) { ShareTiedWeights(program).run(); }

}  // namespace ingot::passes

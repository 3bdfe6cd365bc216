// All three generations of TensorArray. The handle names the node that made the array, whose cells hold its list and,
// if an element may be written or read twice, a byte of flags for each element. The flow value only orders the ops.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

enum Flag : uint8_t { kWritten = 1, kCleared = 2 };

class TensorArray {
 public:
  TensorArray(NodeContext& ctx, int maker) : ctx_(ctx), cells_(ctx.translator().cells()), maker_(maker) {
    const Node& def = *ctx.translator().plan().graph[maker].def;
    may_grow_ = def.get<bool>("dynamic_size", false);
    const auto& uses = ctx.translator().plan().uses.arrays;
    if (const auto found = uses.find(maker); found != uses.end()) use_ = found->second;
    use_.may_read_twice &= def.get<bool>("clear_after_read", true);
  }
  explicit TensorArray(NodeContext& ctx) : TensorArray(ctx, ctx.item(0, Kind::Array, "a TensorArray").resource) {
    if (!cells_.get({maker_, kContentsPort}).is(Kind::List)) {
      ctx.refuse("the TensorArray's elements differ in rank", "give all elements one rank");
    }
    require_element_type(ctx, list(), ctx.dtype_attr("dtype", list().value->dtype()));
  }

  Item list() const { return cells_.get({maker_, kContentsPort}); }
  Positions all() const { return {length_of(list())}; }

  void create(Item list) {
    if (has_flags()) set_flags(ctx_.builder().fill({length_of(list)}, zero(DType::U8)));
    set_list(std::move(list));
  }

  void set_list(Item list) { cells_.set({maker_, kContentsPort}, std::move(list)); }

  // Passes the flow value on.
  void finish_write(Item list) {
    set_list(std::move(list));
    ctx_.set_output(0, ctx_.input(ctx_.input_count() - 1));
  }

  // The list, grown to `length` if the array may grow. `length` is called only then.
  Item with_room(FunctionRef<Expr()> length) {
    if (!may_grow_) return list();
    Item grown = resized(ctx_, list(), maximum(length_of(list()), length()));
    if (has_flags()) set_flags(ctx_.builder().resize(flags(), length_of(grown)));
    return grown;
  }

  // The positions must be in range.
  void mark(const Expr& position, Flag flag) {
    if (is_tracked(flag)) set_flags(marked(flags(), position, flag));
  }

  void mark(const Positions& positions, Flag flag) {
    if (!is_tracked(flag)) return;
    set_flags(repeat(ctx_.builder(), positions.count, {flags()}, [&](const Expr& n, const Values& so_far) {
      return Values{marked(so_far[0], positions.at(n), flag)};
    })[0]);
  }

 private:
  bool is_tracked(Flag flag) const { return flag == kWritten ? use_.may_write_twice : use_.may_read_twice; }
  bool has_flags() const { return is_tracked(kWritten) || is_tracked(kCleared); }
  Value* flags() const { return cells_.get({maker_, kFlagsPort}).value; }
  void set_flags(Value* flags) { cells_.set({maker_, kFlagsPort}, Item::tensor(flags)); }

  Value* marked(Value* flags, const Expr& position, Flag flag) {
    Builder& b = ctx_.builder();
    const Expr before = b.uniform(load(flags, {position}));
    if (flag == kWritten) {
      b.check(equal(before, 0), "element {} of the TensorArray has already been written or read", {position});
    } else {
      b.check(less(before, int{kCleared}), "element {} of the TensorArray was cleared by an earlier read", {position});
    }
    return b.update(flags, {}, [&](const Exprs&, Value*) { return Write{{position}, integer(DType::U8, flag)}; });
  }

  NodeContext& ctx_;
  Cells& cells_;
  int maker_;
  bool may_grow_;
  ArrayUse use_;
};

void import_create(NodeContext& ctx) {
  TensorArray(ctx, ctx.id())
      .create(new_list(ctx, ctx.dtype_attr("dtype"), ctx.input_int(0), declared_by_attr(ctx, "element_shape")));
  ctx.set_item(0, Item::handle(Kind::Array, ctx.id()));
  ctx.set_output(1, ctx.builder().scalar(zero(DType::F32)));
}

void import_read(NodeContext& ctx) {
  TensorArray array(ctx);
  const Expr position = ctx.builder().uniform(ctx.input_int(1));
  ctx.set_output(0, get_element(ctx, array.list(), position, std::nullopt));
  array.mark(position, kCleared);
}

void import_write(NodeContext& ctx) {
  TensorArray array(ctx);
  const Expr position = ctx.builder().uniform(ctx.input_int(1));
  array.finish_write(set_element(ctx, array.with_room([&] { return position + 1; }), position, ctx.input(2)));
  array.mark(position, kWritten);
}

void import_gather(NodeContext& ctx) {
  TensorArray array(ctx);
  const Positions positions = ctx.node().op == "TensorArrayPack" ? array.all() : positions_input(ctx, 1);
  ctx.set_output(0, gather_elements(ctx, array.list(), positions, declared_by_attr(ctx, "element_shape")));
  array.mark(positions, kCleared);
}

void import_scatter(NodeContext& ctx) {
  TensorArray array(ctx);
  const bool takes_all = ctx.node().op == "TensorArrayUnpack";
  Value* rows = ctx.input(takes_all ? 1 : 2);
  require_min_rank(ctx, rows, 1);
  const Positions positions = takes_all ? Positions{rows->size(0)} : positions_input(ctx, 1);
  const Item list = array.with_room([&] { return end_of(ctx, positions); });
  if (takes_all) ctx.require_equal(length_of(list), positions.count, "the numbers of elements and rows");
  array.finish_write(scatter_rows(ctx, list, positions, rows));
  array.mark(positions, kWritten);
}

void import_split(NodeContext& ctx) {
  TensorArray array(ctx);
  typed_input(ctx, 2, kIntegers);
  Value* lengths = ctx.input_of_rank(2, 1);
  array.finish_write(split_rows(ctx, array.with_room([&] { return lengths->size(0); }), ctx.input(1), lengths));
  array.mark(array.all(), kWritten);
}

void import_concat(NodeContext& ctx) {
  TensorArray array(ctx);
  ctx.set_outputs(concat_elements(ctx, array.list(), declared_by_attr(ctx, "element_shape_except0")));
  array.mark(array.all(), kCleared);
}

}  // namespace

void add_tensor_array_ops(OpTable& table) {
  const auto add = [&](const std::string& verb, void (*import)(NodeContext&), const OpNotes& notes = {}) {
    const std::string name = "TensorArray" + verb;
    table.add({name, name + "V2", name + "V3"}, with_items(import), notes);
  };
  table.begin_family("TensorArrays");
  add("", import_create, {.limits = "The elements have one rank. No gradient arrays.", .outputs = {"handle", "flow"}});
  add("Read", import_read,
      {.limits = "An unwritten element reads as zeros whenever the others fix its shape.",
       .traits = kReadsArray | kOneElement});
  add("Write", import_write, {.traits = kWritesArray | kOneElement});
  add("Gather", import_gather, {.traits = kReadsArray | kListedElements});
  add("Scatter", import_scatter, {.traits = kWritesArray | kListedElements});
  add("Split", import_split, {.traits = kWritesArray});
  add("Concat", import_concat, {.outputs = {"value", "lengths"}, .traits = kReadsArray});
  add("Size", [](NodeContext& ctx) {
    ctx.set_output(0, ctx.builder().scalar(cast(DType::I32, length_of(TensorArray(ctx).list()))));
  });
  add("Close", [](NodeContext& ctx) { ctx.item(0, Kind::Array, "a TensorArray"); });
  table.add({"TensorArrayPack"}, with_items(import_gather), {.traits = kReadsArray});
  table.add({"TensorArrayUnpack"}, with_items(import_scatter), {.traits = kWritesArray});
}

}  // namespace ingot::tf

// If, Loop, Scan and optionals.

#include "compiler/frontend/onnx/branches.h"
#include "compiler/frontend/onnx/loops.h"
#include "compiler/frontend/onnx/ops/common.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void import_if(OpContext& ctx) {
  const Items results = import_branches(ctx, kEndHere);
  for (size_t n = 0; n < results.size(); ++n) ctx.set_item(static_cast<int>(n), results[n]);
}

Items input_items(OpContext& ctx, int first, int last) {
  Items items;
  for (int index = first; index < last; ++index) items.push_back(ctx.item(index));
  return items;
}

// Splits a body's results, from `first` on, into those that are carried and those that are collected.
LoopState sort_results(OpContext& ctx, const Items& results, size_t first, size_t carried_count) {
  LoopState state;
  for (size_t n = first; n < results.size(); ++n) {
    if (n < first + carried_count) {
      state.carried.push_back(results[n]);
    } else if (results[n].is(Item::Kind::Tensor)) {
      state.collected.push_back(as_value(ctx, results[n]));
    } else {
      ctx.fail("a scan output must be a tensor");
    }
  }
  return state;
}

void import_loop(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Expr trips = ctx.has_input(0) ? b.uniform(ctx.input_int(0)) : Expr();
  LoopState initial{ctx.has_input(1) ? b.scalar(scalar_input(ctx, 1, kBools)) : nullptr,
                    input_items(ctx, 2, ctx.input_count())};
  if (!trips && !initial.condition) ctx.fail("it has neither a number of trips nor a condition, so it never ends");
  const int carried_count = static_cast<int>(initial.carried.size());
  const auto body = [&](const Expr& trip, const LoopState& state) {
    Items arguments = {Item::of(b.scalar(trip)), Item::of(state.condition)};
    arguments.insert(arguments.end(), state.carried.begin(), state.carried.end());
    const Items results = ctx.run_subgraph("body", arguments, 1 + std::max(ctx.output_count(), carried_count));
    if (!results[0].is(Item::Kind::Tensor) || results[0].value->dtype() != DType::Bool)
      ctx.fail("the body's first output must be a bool");
    LoopState next = sort_results(ctx, results, 1, carried_count);
    next.condition = reshape(ctx, results[0].value, {});
    return next;
  };
  const LoopState last = run_loop(ctx, trips, initial, body, ctx.output_count() > carried_count);
  int index = 0;
  for (const Item& item : last.carried) ctx.set_item(index++, item);
  for (Value* list : last.collected) ctx.set_output(index++, b.list_stack(list, {}));
}

// Element n of a list attribute, or 0 if the node leaves the attribute out.
int64_t listed(OpContext& ctx, std::string_view name, size_t n) {
  const Ints items = ctx.get<Ints>(name, {});
  if (!items.empty() && n >= items.size()) ctx.fail(fmt::format("'{}' is too short", name));
  return items.empty() ? 0 : items[n];
}

// `operands` are the state and then the scanned tensors. Gives the last state and then the scan outputs.
Values scan_body(OpContext& ctx, const Values& operands) {
  Builder& b = ctx.builder();
  const auto scanned_count = ctx.get<int64_t>("num_scan_inputs");
  if (scanned_count < 1 || scanned_count > std::ssize(operands))
    ctx.fail(fmt::format("'num_scan_inputs' cannot be {}", scanned_count));
  const size_t state_count = operands.size() - scanned_count;
  LoopState initial;
  for (size_t n = 0; n < state_count; ++n) initial.carried.push_back(Item::of(operands[n]));
  std::vector<int> axes;
  Expr steps;
  for (size_t n = state_count; n < operands.size(); ++n) {
    axes.push_back(normalize_axis(ctx, listed(ctx, "scan_input_axes", axes.size()), operands[n]->rank()));
    const Expr& length = operands[n]->size(axes.back());
    steps = ctx.require_equal(steps ? steps : length, length, "the lengths of the scanned inputs");
  }
  const LoopState last = run_loop(ctx, steps, initial, [&](const Expr& step, const LoopState& state) {
    Items arguments = state.carried;
    for (size_t n = 0; n < axes.size(); ++n) {
      const bool is_backwards = listed(ctx, ctx.opset() < 9 ? "directions" : "scan_input_directions", n) != 0;
      arguments.push_back(
          Item::of(slice_at(b, operands[state_count + n], axes[n], is_backwards ? steps - 1 - step : step)));
    }
    return sort_results(
        ctx, ctx.run_subgraph("body", arguments, std::max(ctx.output_count(), static_cast<int>(state_count))), 0,
        state_count);
  });
  Values results;
  for (const Item& item : last.carried) results.push_back(item.value);
  ctx.ignore({"scan_output_directions", "scan_output_axes"});
  for (size_t n = 0; n < last.collected.size(); ++n) {
    Value* rows = b.list_stack(last.collected[n], {});
    rows = reverse_axes(
        b, rows,
        with_axis(Exprs(rows->rank(), boolean(false)), 0, boolean(listed(ctx, "scan_output_directions", n) != 0)));
    results.push_back(move_axis(b, rows, 0, normalize_axis(ctx, listed(ctx, "scan_output_axes", n), rows->rank())));
  }
  return results;
}

// In opset 8 every operand has a batch axis first, and each row is scanned on its own.
void import_scan(OpContext& ctx) {
  if (ctx.opset() >= 9) return ctx.set_outputs(scan_body(ctx, ctx.inputs(0, ctx.input_count())));
  if (ctx.has_input(0)) ctx.refuse("'sequence_lens' is not supported", "export the model with opset 9 or later");
  Builder& b = ctx.builder();
  require_min_rank(ctx, ctx.input(1), 1);
  const Values operands = ctx.inputs(1, ctx.input_count() - 1);
  for (Value* operand : operands) {
    require_min_rank(ctx, operand, 1);
    ctx.require_equal(operand->size(0), operands[0]->size(0), "the batch sizes");
  }
  const LoopState rows = run_loop(ctx, operands[0]->size(0), {}, [&](const Expr& row, const LoopState&) {
    Values own;
    for (Value* operand : operands) own.push_back(slice_at(b, operand, 0, row));
    return LoopState{.collected = scan_body(ctx, own)};
  });
  for (size_t n = 0; n < rows.collected.size(); ++n)
    ctx.set_output(static_cast<int>(n), b.list_stack(rows.collected[n], {}));
}

Expr has_value(const Item& item) {
  return item.has_value ? load(item.has_value) : boolean(!item.is(Item::Kind::Absent));
}

void import_optional(OpContext& ctx) {
  ctx.ignore({"type"});
  Item optional = ctx.item(0);
  optional.has_value = ctx.builder().scalar(has_value(optional));
  ctx.set_item(0, optional);
}

void import_optional_element(OpContext& ctx) {
  Item element = ctx.item(0);
  ctx.require(element.is(Item::Kind::Absent) ? boolean(false) : has_value(element), "the optional has no value");
  element.has_value = nullptr;
  ctx.set_item(0, element);
}

}  // namespace

void add_control_ops(OpTable& table) {
  table.begin_family("Control flow");
  table.add({"If"}, import_if, {"Branches may differ in rank if the ops after them end in one rank."});
  table.add({"Loop"}, import_loop, {"A loop variable keeps its rank, and is not an empty optional."});
  table.add({"Scan"}, import_scan, {"No `sequence_lens`."});
  table.add({"Optional"}, import_optional);
  table.add({"OptionalHasElement"},
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(has_value(ctx.item(0)))); });
  table.add({"OptionalGetElement"}, import_optional_element);
}

}  // namespace ingot::onnx

#include "compiler/lowering/lower_kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/schedule.h"

namespace ingot::lowering {
namespace {

// Some fifteen microseconds. Below this, moving the operands to a distant core can cost more than it saves.
constexpr int64_t kParallelWork = 1'500'000;
// What moving one element costs, in arithmetic operations.
constexpr int64_t kElementWork = 40;

// A kernel's parameters, made as its code asks for them and named by position, so that kernels that differ only in
// their operands have the same code.
class Parameters {
 public:
  explicit Parameters(const Kernel& kernel) : kernel_(kernel) {}

  Emitter::Environment environment() {
    return {
        [this](const Expr& scalar) { return get(scalar, "n", {loop::register_scalar(scalar.dtype())}); },
        [this](const Value* tensor) {
          const Kernel::Operand& operand = kernel_.operands.at(tensor);
          const char* role = operand.is_written ? "out" : !operand.value || operand.value->constant ? "weights" : "in";
          return get(load(const_cast<Value*>(tensor), {0}), role,
                     loop::pointer_to(loop::memory_scalar(tensor->dtype()), !operand.is_written));
        }};
  }

  const std::vector<loop::Parameter>& list() const { return list_; }
  // A uniform expression for a scalar, and a Load for a tensor.
  const Exprs& sources() const { return sources_; }

 private:
  loop::Expr get(const Expr& source, const char* role, loop::Type type) {
    const auto [entry, is_new] = positions_.emplace(source, list_.size());
    if (is_new) {
      list_.push_back({fmt::format("{}{}", role, list_.size()), type, type.is_pointer});
      sources_.push_back(source);
    }
    return loop::variable(list_[entry->second].name, type);
  }

  const Kernel& kernel_;
  std::vector<loop::Parameter> list_;
  Exprs sources_;
  ExprMap<size_t> positions_;
};

// One rounding fewer can move a number across an integer, and so pick another element.
bool rounds_to_integers(const Kernel& kernel) {
  return !collect(kernel.exprs, [](const Expr& expr) {
            return (expr.kind() >= ExprKind::Floor && expr.kind() <= ExprKind::Round) ||
                   (expr.is(ExprKind::Cast) && is_integer(expr.dtype()) && is_float(expr.arg(0).dtype()));
          }).empty();
}

// How many weights its products read. That may be a part of a matrix, whose other rows were hoisted.
int64_t weight_count(const Kernel& kernel) {
  double count = 0;
  for (const Expr& reduction : collect(kernel.exprs, ExprKind::Reduce)) {
    const Exprs axes = join_axes({indices(kernel.domain), reduced_axes(reduction)});
    for (const Expr& read : collect({reduction}, ExprKind::Load)) {
      const Value* tensor = read.is_uniform() ? nullptr : kernel.operands.at(read.value()).value;
      if (!tensor || !tensor->constant) continue;
      Shape reach;
      for (const Expr& axis : axes) {
        if (uses_axis(read, axis)) reach.push_back(axis.arg(0).is_uniform() ? axis.arg(0) : Expr(1));
      }
      count += std::min(estimate_count(reach, 1), static_cast<double>(tensor->constant->size()));
    }
  }
  return static_cast<int64_t>(count);
}

// The steps of an unrolled recurrence differ only in where their products start to read the sequence. With that as an
// argument, they have the same code.
void take_starts_from(Emitter& caller, Kernel& kernel) {
  const Exprs reads = collect(kernel.exprs, ExprKind::Load);
  for (const Expr& read : collect(collect(kernel.exprs, is_product), ExprKind::Load)) {
    const auto is_of_the_tensor = [&](const Expr& other) { return other.value() == read.value(); };
    if (read.is_uniform() || kernel.operands.at(read.value()).value->constant ||
        std::count_if(reads.begin(), reads.end(), is_of_the_tensor) != 1) {
      continue;
    }
    for (const Expr& term : flatten(read.arg(0), ExprKind::Add)) {
      const int64_t start = term.as_int().value_or(0);
      if (start <= 0 || start > kMaxSize) continue;
      const Expr argument = caller.symbol(loop::i64(start), {0, kMaxSize});
      kernel.exprs = replace_all(kernel.exprs, read, rebuild(read, {read.arg(0) - term + argument}));
    }
  }
}

// An empty tensor may have other sizes that are huge, and the loops over those would run for years.
Expr is_worth_entering(const Shape& domain) {
  Expr has_elements = boolean(true);
  bool follows_a_long_loop = false;
  for (const Expr& extent : domain) {
    if (follows_a_long_loop) has_elements = has_elements & less(0, extent);
    follows_a_long_loop |= extent.range().high >= kMaxSize;
  }
  return has_elements;
}

loop::Scalar word_of(loop::Scalar real) { return real == loop::Scalar::F32 ? loop::Scalar::U32 : loop::Scalar::U64; }
bool is_real(loop::Type type) { return !type.is_pointer && type.scalar >= loop::Scalar::F32; }

loop::Expr to_word(const loop::Expr& value) {
  if (value->type.is_pointer) return loop::bitcast(loop::kU64, value);
  return loop::convert(loop::Scalar::U64,
                       is_real(value->type) ? loop::bitcast({word_of(value->type.scalar)}, value) : value);
}

loop::Expr from_word(loop::Type type, const loop::Expr& word) {
  if (type.is_pointer) return loop::bitcast(type, word);
  return is_real(type) ? loop::bitcast(type, loop::convert(word_of(type.scalar), word))
                       : loop::convert(type.scalar, word);
}

std::vector<loop::Expr> variables_of(const std::vector<loop::Parameter>& parameters) {
  std::vector<loop::Expr> all;
  for (const loop::Parameter& parameter : parameters) all.push_back(loop::variable(parameter.name, parameter.type));
  return all;
}

// Adds a kernel. If it chooses between two loop nests, each becomes a function: GCC takes the shallower for cold code
// beside the other, and spills its totals.
std::string add_kernel(Unit& unit, loop::Function kernel) {
  const auto has_loop = [](const loop::Block& block) {
    return std::any_of(block.begin(), block.end(),
                       [](const auto& each) { return each.kind == loop::StatementKind::For; });
  };
  const auto is_let = [](const auto& each) { return each.kind == loop::StatementKind::Let; };
  if (kernel.body.empty() || !has_loop(kernel.body.back().body) || !has_loop(kernel.body.back().otherwise) ||
      !std::all_of(kernel.body.begin(), kernel.body.end() - 1, is_let)) {
    return unit.add(std::move(kernel));
  }
  const std::vector<loop::Expr> arguments = variables_of(kernel.parameters);
  loop::Statement& choice = kernel.body.back();
  for (loop::Block* side : {&choice.body, &choice.otherwise}) {
    loop::Function nest{kernel.name, {}, kernel.parameters, {}, {kernel.body.begin(), kernel.body.end() - 1}};
    nest.body.insert(nest.body.end(), side->begin(), side->end());
    *side = {{loop::StatementKind::Evaluate, {}, {loop::call(unit.add(std::move(nest)), {}, arguments)}}};
  }
  return unit.add(std::move(kernel));
}

// `body` takes a range of tasks after its parameters. This adds the function that shares them out, and returns its
// name.
std::string add_parallel_launcher(Unit& unit, Parameters& parameters, loop::Function body, const Expr& task_count,
                                  const Expr& work) {
  const std::string name = body.name;
  const std::vector<loop::Expr> arguments = variables_of(parameters.list());
  const std::vector<loop::Parameter> range = {{"begin", loop::kI64}, {"end", loop::kI64}};
  body.parameters.insert(body.parameters.end(), range.begin(), range.end());
  const std::string body_name = add_kernel(unit, std::move(body));

  const loop::Expr words = loop::variable("words", loop::pointer_to(loop::Scalar::U64, true));
  std::vector<loop::Expr> unpacked;
  for (const loop::Expr& argument : arguments)
    unpacked.push_back(from_word(argument->type, loop::load(words, loop::i64(std::ssize(unpacked)))));
  for (const loop::Parameter& end : range) unpacked.push_back(loop::variable(end.name, end.type));
  loop::Code task;
  task.evaluate(loop::call(body_name, {}, unpacked));
  const std::string task_name =
      unit.add({name + " task", {}, {{words->name, words->type}, range[0], range[1]}, {}, task.finish()});

  Emitter launcher(unit, parameters.environment());
  const loop::Expr count = launcher.emit(task_count);
  launcher.branch(
      less(work, kParallelWork),
      [&] {
        std::vector<loop::Expr> all = arguments;
        all.insert(all.end(), {loop::i64(0), count});
        launcher.code.evaluate(loop::call(body_name, {}, all));
      },
      [&] {
        const loop::Expr packed = launcher.code.local("words", loop::Scalar::U64, std::ssize(arguments));
        for (size_t i = 0; i < arguments.size(); ++i)
          launcher.code.store(packed, loop::i64(static_cast<int64_t>(i)), to_word(arguments[i]));
        launcher.code.evaluate(
            loop::call("ingot_rt_parallel", {},
                       {loop::variable("context", loop::kVoidPointer), loop::address_of(task_name), packed, count}));
      });
  std::vector<loop::Parameter> list = parameters.list();
  for (loop::Parameter& parameter : list) parameter.is_restrict = false;
  list.insert(list.begin(), {"context", loop::kVoidPointer});
  return unit.add({name + " launch", {}, list, {}, launcher.code.finish()});
}

}  // namespace

std::string call_kernel(Emitter& caller, Kernel& kernel, const std::vector<Origin>& origins, const loop::Expr& context,
                        FunctionRef<loop::Expr(const Value*)> pointer) {
  Unit& unit = caller.unit;
  const Expr has_elements = is_worth_entering(kernel.domain);
  take_starts_from(caller, kernel);
  Parameters parameters(kernel);
  Emitter emitter(unit, parameters.environment());
  emitter.may_contract = !rounds_to_integers(kernel);
  const Expr work = kernel.work() + (product(kernel.domain) + weight_count(kernel) / 4) * kElementWork;
  const bool is_parallel = unit.may_use_threads() && !kernel.is_ordered && !kernel.domain.empty() &&
                           estimate(work, 8 * kTypicalSize) >= kParallelWork;
  const auto bound = [&](const char* name) {
    return emitter.symbol(loop::variable(name, loop::kI64), {0, int64_t{1} << 56});
  };
  Tasks tasks = is_parallel ? Tasks(emitter, bound("begin"), bound("end"), kernel.is_reversed) : Tasks(emitter);
  if (!schedule_dots(emitter, kernel, tasks) && !schedule_tiled(emitter, kernel, tasks))
    schedule_plain(emitter, kernel, tasks);

  loop::Function function{origins.empty() || unit.options.optimize_size ? "kernel" : origins[0].node};
  for (const Origin& origin : origins) function.comment_lines.push_back(origin.node + " (" + origin.op + ")");
  function.body = emitter.code.finish();
  function.parameters = parameters.list();
  std::string name = is_parallel ? add_parallel_launcher(unit, parameters, std::move(function), tasks.count(), work)
                                 : add_kernel(unit, std::move(function));

  std::vector<loop::Expr> arguments;
  if (is_parallel) arguments.push_back(context);
  for (size_t i = 0; i < parameters.list().size(); ++i) {
    const Expr& source = parameters.sources()[i];
    const loop::Type type = parameters.list()[i].type;
    if (!type.is_pointer) {
      arguments.push_back(caller.emit(source));
      continue;
    }
    const Kernel::Operand& operand = kernel.operands.at(source.value());
    arguments.push_back(loop::bitcast(
        type, operand.value ? pointer(operand.value) : unit.weights_pointer(type.scalar, operand.weights_offset)));
  }
  caller.branch(has_elements, [&] { caller.code.evaluate(loop::call(name, {}, arguments)); }, [] {});
  return name;
}

}  // namespace ingot::lowering

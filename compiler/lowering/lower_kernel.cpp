#include "compiler/lowering/lower_kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"
#include "compiler/loop_ir/narrow_indices.h"
#include "compiler/lowering/emit/kernel_loops.h"
#include "compiler/lowering/schedule/plan_kernel.h"

namespace ingot::lowering {
namespace {

// A kernel's parameters, made as its code asks for them and named by position, so that kernels that differ only in
// their operands have the same code.
class Parameters {
 public:
  explicit Parameters(const Kernel& kernel) : kernel_(kernel) {}

  Emitter::Environment environment() {
    return {
        [this](const Expr& scalar) { return get(scalar, "n", {loop::register_scalar(scalar.dtype())}); },
        [this](const Value* tensor) {
          if (const Value* viewed = kernel_.operands.at(tensor).viewed) tensor = viewed;
          const Kernel::Operand& operand = kernel_.operands.at(tensor);
          const char* role = operand.is_written ? "out" : !operand.value || operand.value->constant ? "weights" : "in";
          return get(load(const_cast<Value*>(tensor), {0}), role,
                     loop::pointer_to(loop::memory_scalar(tensor->dtype()), !operand.is_written));
        }};
  }

  const std::vector<loop::Parameter>& list() const { return list_; }
  // A uniform expression for a scalar, and a Load for a tensor.
  const Exprs& sources() const { return sources_; }

  std::unordered_map<std::string, loop::Interval> bounds() const {
    std::unordered_map<std::string, loop::Interval> all;
    for (size_t i = 0; i < list_.size(); ++i) {
      if (list_[i].type == loop::kI64) all[list_[i].name] = {sources_[i].range().low, sources_[i].range().high};
    }
    return all;
  }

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

// The steps of an unrolled recurrence differ only in where their products start to read the sequence. With that as an
// argument, they have the same code.
void pass_starts_as_arguments(Emitter& caller, Kernel& kernel) {
  const Exprs reads = collect(kernel.body.exprs(), ExprKind::Load);
  for (const Expr& read : collect(collect(kernel.body.exprs(), is_product), ExprKind::Load)) {
    const auto is_of_the_tensor = [&](const Expr& other) { return other.value() == read.value(); };
    if (read.is_uniform() || kernel.constant_behind(read) ||
        std::count_if(reads.begin(), reads.end(), is_of_the_tensor) != 1) {
      continue;
    }
    const int64_t start = constant_term(read.arg(0));
    if (start <= 0 || start > kMaxSize) continue;
    const Expr argument = caller.symbol(loop::i64(start), {0, kMaxSize});
    kernel.body = kernel.body.replaced(read, rebuild(read, {read.arg(0) - start + argument}));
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

std::string describe_kernel(const Kernel& kernel, const std::vector<Origin>& origins, const Cpu& cpu) {
  const std::string node = origins.empty() ? "" : fmt::format("'{}' ", origins[0].node);
  return fmt::format("kernel {}over {} for {}\n", node, describe_shape(kernel.domain), cpu.name);
}

// A task's arguments travel to its thread as 64-bit words.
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
// beside the other, and spills its accumulators.
std::string add_kernel(CpuCode& unit, loop::Function kernel) {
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
    nest.keeps_loops = kernel.keeps_loops;
    nest.body.insert(nest.body.end(), side->begin(), side->end());
    *side = {{loop::StatementKind::Evaluate, {}, {loop::call(unit.add(std::move(nest)), {}, arguments)}}};
  }
  return unit.add(std::move(kernel));
}

// `body` takes a range of tasks after its parameters. This adds the function that shares them out, and returns its
// name.
std::string add_parallel_launcher(CpuCode& unit, Parameters& parameters, loop::Function body,
                                  const Threading& threading) {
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
  const loop::Expr count = launcher.emit(threading.task_count);
  launcher.branch(
      less(threading.work, threading.least_work),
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
  CpuCode& unit = caller.unit;
  const Expr has_elements = is_worth_entering(kernel.domain);
  pass_starts_as_arguments(caller, kernel);
  const bool shares_weights = unit.module.target.cpus.size() > 1;
  const Expr threads = caller.symbol(loop::call("ingot_rt_threads", loop::kI64, {context}), {1, INT32_MAX});
  const KernelPlan plan = plan_kernel(
      kernel, {unit.cpu, unit.weights, unit.options.optimize_size, shares_weights, unit.may_use_threads(), threads});
  if (unit.options.on_plan) unit.options.on_plan(describe_kernel(kernel, origins, unit.cpu) + to_string(plan));

  Parameters parameters(kernel);
  Emitter emitter(unit, parameters.environment());
  emitter.fuses_multiply_add = plan.fuses_multiply_add;
  const bool is_parallel = plan.threading.has_value();
  const auto bound = [&](const char* name) {
    return emitter.symbol(loop::variable(name, loop::kI64), {0, int64_t{1} << 56});
  };
  Tasks tasks = is_parallel ? Tasks(emitter, bound("begin"), bound("end"), kernel.is_reversed) : Tasks(emitter);
  std::visit([&](const auto& loops) { emit_loops(emitter, kernel, loops, tasks); }, plan.loops);

  loop::Function function{origins.empty() || unit.options.optimize_size ? "kernel" : origins[0].node};
  for (const Origin& origin : origins) function.comment_lines.push_back(origin.node + " (" + origin.op + ")");
  function.body = emitter.code.finish();
  function.parameters = parameters.list();
  function.keeps_loops = plan.keeps_loops;
  if (unit.module.target.pointer_bytes == 4) loop::narrow_indices(function, parameters.bounds());
  std::string name = is_parallel ? add_parallel_launcher(unit, parameters, std::move(function), *plan.threading)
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
    const int64_t offset = operand.table ? unit.weights.add(*operand.table) : operand.weights_offset;
    arguments.push_back(
        loop::bitcast(type, operand.value ? pointer(operand.value) : unit.weights_pointer(type.scalar, offset)));
  }
  caller.branch(has_elements, [&] { caller.code.evaluate(loop::call(name, {}, arguments)); }, [] {});
  return name;
}

}  // namespace ingot::lowering

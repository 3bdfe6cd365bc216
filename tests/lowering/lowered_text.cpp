#include "tests/lowering/lowered_text.h"

#include <algorithm>

#include "compiler/loop_ir/printer.h"
#include "compiler/loop_ir/verifier.h"
#include "compiler/target/targets.h"

namespace ingot::test {

std::string plans_of(const ir::Program& program, const Machine& machine) {
  std::string text = "\n";
  LowerOptions options;
  options.optimize_size = machine.optimize_size;
  options.on_plan = [&](std::string_view plan) { text += plan; };
  loop::verify(lower(program, resolve_target(machine.triple, machine.cpus), options));
  return text;
}

std::string first_kernel_of(const ir::Program& program, const Machine& machine) {
  LowerOptions options;
  options.optimize_size = machine.optimize_size;
  const loop::Module module = lower(program, resolve_target(machine.triple, machine.cpus), options);
  const auto kernel =
      std::ranges::find_if(module.functions, [](const auto& f) { return f.name.starts_with("kernel"); });
  return kernel == module.functions.end() ? "" : "\n" + loop::print(kernel->body);
}

}  // namespace ingot::test

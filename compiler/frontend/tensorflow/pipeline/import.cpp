// The frontend from end to end. docs/frontend.md explains the steps.
#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/equal_sizes.h"

#include "compiler/frontend/tensorflow/pipeline/initialise.h"
#include "compiler/frontend/tensorflow/pipeline/input_types.h"
#include "compiler/frontend/tensorflow/resources/checkpoint_links.h"
#include "compiler/frontend/tensorflow/translate/translator.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"
#include "compiler/interpreter/fold.h"

namespace ingot::tf {

using namespace ir;

namespace {

void translate(const EntryPoint& entry, const std::vector<InputType>& types, const GraphIndex& index,
               const ImportOptions& options, Resources& resources, Program& program) {
  Function& function = program.functions.emplace_back();
  function.name = entry.name;
  Builder b(program, function, fold_op);
  Values feeds = asset_values(resources.model(), index, b);
  for (size_t k = 0; k < types.size(); ++k) feeds.push_back(add_input(b, entry.inputs[k].name, types[k]));
  const auto import = [&](Builder& into) {
    return Translator(entry.plan, index.custom_ops(), resources, into, Translator::Purpose::EntryPoint).run(feeds);
  };
  const Values outputs = import(b);
  for (size_t k = 0; k < outputs.size(); ++k) b.output(entry.output_names[k], outputs[k]);
  if (options.favours_speed) add_version_for_equal_sizes(program, function, import);
}

}  // namespace

Imported import_model(const Model& model, const ImportOptions& options) {
  const GraphIndex index(model.graph, parse_custom_ops(options.custom_ops));
  Resources resources(model, options, index);
  const std::vector<EntryPoint> entries = choose_entry_points(model, options, index, resources.remarks());
  std::vector<const Plan*> plans;
  for (const EntryPoint& entry : entries) plans.push_back(&entry.plan);
  check_ops_are_supported(plans, index.custom_ops());
  check_weight_bytes(plans, options.max_weight_bytes);

  initialise(plans, options, index, resources);
  std::vector<std::vector<InputType>> types;
  for (const EntryPoint& entry : entries) types.push_back(find_input_types(entry, index, resources));
  for (const Plan* plan : plans) resources.declare(*plan);

  for (;;) {
    Program program;
    resources.begin_program();
    try {
      for (size_t k = 0; k < entries.size(); ++k) translate(entries[k], types[k], index, options, resources, program);
    } catch (const UserError&) {
      if (resources.revise_assumptions(false)) continue;
      throw;
    }
    if (resources.revise_assumptions(true)) continue;
    Imported imported{std::move(program), resources.remarks(), resources.files()};
    link_variables(resources, imported);
    return imported;
  }
}

}  // namespace ingot::tf

#include "compiler/backend/cpp/project.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/output_file.h"
#include "compiler/backend/common/system_names.h"
#include "compiler/backend/common/tables.h"
#include "compiler/backend/cpp/expressions.h"
#include "compiler/backend/cpp/functions.h"
#include "compiler/support/join.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

std::string namespace_of(const Cpu& cpu) {
  std::string name = cpu.name;
  std::replace_if(name.begin(), name.end(), [](char c) { return c == '-' || c == '+' || c == '.'; }, '_');
  return name;
}

std::string kernel_includes(const loop::Module& module) {
  if (module.runtime_kernels.empty()) return "";
  std::string text = "#include \"runtime/kernel_entry.h\"\n";
  for (const std::string& file : files_of_kernels(module.runtime_kernels)) {
    text += fmt::format("#include \"runtime/kernels/{}.h\"\n", file);
  }
  text += '\n';
  for (const std::string& kernel : module.runtime_kernels) text += fmt::format("INGOT_KERNEL_ENTRY({})\n", kernel);
  return text;
}

std::string code_for_cpu(const Blueprint& blueprint, int index) {
  const Cpu& cpu = blueprint.module.target.cpus[index];
  // An attribute and not a flag, so that the check of the CPU is itself compiled for the oldest.
  const std::string attribute =
      cpu.x86_level > 0 ? fmt::format(" __attribute__((target(\"{}\")))", cpu.compiler_options) : "";
  return fill_template("cpu.cpp.in", {{"cpu", cpu.name},
                                      {"namespace", namespace_of(cpu)},
                                      {"attribute", attribute},
                                      {"level", std::to_string(cpu.x86_level)},
                                      {"weights", blueprint.weights_symbol()},
                                      {"functions", print_functions(blueprint.module, index)}});
}

std::string print_datum(const Blueprint& blueprint, const Datum& datum) {
  switch (datum.kind) {
    case Datum::Kind::Int32:
    case Datum::Kind::Size: return std::to_string(datum.number);
    case Datum::Kind::Uint32: return fmt::format("{:#x}", datum.number);
    case Datum::Kind::Float: return fmt::format("{:#.9g}f", std::bit_cast<float>(static_cast<uint32_t>(datum.number)));
    case Datum::Kind::Null: return "nullptr";
    case Datum::Kind::Text: return string_literal(datum.text);
    case Datum::Kind::Weights: return fmt::format("{} + {}", blueprint.weights_symbol(), datum.number);
    case Datum::Kind::Function:
      return fmt::format("ingot::generated::{}::{}", namespace_of(blueprint.module.target.cpus[datum.number]),
                         function_name(datum.text));
    case Datum::Kind::Symbol: break;
  }
  return datum.text;
}

std::string print_table(const Blueprint& blueprint, const Table& table) {
  std::string text;
  if (table.form == Table::Form::Struct) {
    for (const Datum& datum : table.rows[0]) {
      text +=
          fmt::format("    {},{}{}\n", print_datum(blueprint, datum), datum.field.empty() ? "" : "  // ", datum.field);
    }
    return fmt::format("const {} {} = {{\n{}}};\n\n", table.type, table.name, text);
  }
  for (const std::vector<Datum>& row : table.rows) {
    std::vector<std::string> fields;
    for (const Datum& datum : row) fields.push_back(print_datum(blueprint, datum));
    text += table.form == Table::Form::ArrayOfStructs ? fmt::format("    {{{}}},\n", join(fields))
                                                      : fmt::format("    {},\n", join(fields));
  }
  return fmt::format("const {} {}[] = {{\n{}}};\n\n", table.type, table.name, text);
}

std::string model_source(const Blueprint& blueprint) {
  const loop::Module& module = blueprint.module;
  std::string code;
  for (int cpu = 0; cpu < module.target.cpus.size(); ++cpu) code += code_for_cpu(blueprint, cpu);
  std::string tables;
  for (const Table& table : make_tables(blueprint)) tables += print_table(blueprint, table);
  std::string entries;
  for (size_t i = 0; i < blueprint.entries.size(); ++i) {
    entries += fill_template(
        "entry.cpp.in",
        {{"name", blueprint.options.name}, {"prefix", blueprint.entries[i].prefix}, {"index", std::to_string(i)}});
  }
  return fill_template("model.cpp.in", {{"name", blueprint.options.name},
                                        {"triple", module.target.triple},
                                        {"macro", module.target.macro},
                                        {"kernels", kernel_includes(module)},
                                        {"weights", blueprint.weights_symbol()},
                                        {"own_header", include_own_header(blueprint.options.name)},
                                        {"code", code},
                                        {"tables", tables},
                                        {"entries", entries}});
}

// Copies the runtime's files that `source` includes, directly or not.
void copy_runtime(std::string_view source, Folder& folder) {
  constexpr std::string_view kInclude = "\n#include \"";
  for (size_t at = source.find(kInclude); at != std::string_view::npos; at = source.find(kInclude, at)) {
    at += kInclude.size();
    const std::string name(source.substr(at, source.find('"', at) - at));
    if (!name.starts_with("runtime/") ||
        std::find(folder.files.begin(), folder.files.end(), name) != folder.files.end())
      continue;
    folder.write(name, embedded_file(name));
    copy_runtime(embedded_file(name), folder);
  }
}

void append_as_array(const loop::Weights& weights, OutputFile& file) {
  constexpr size_t kFlushBytes = 1 << 20;
  constexpr int kPerLine = 32;
  std::vector<const loop::Weights::Piece*> pieces;
  for (const auto& piece : weights.pieces) pieces.push_back(&piece);
  std::sort(pieces.begin(), pieces.end(), [](const auto* a, const auto* b) { return a->offset < b->offset; });
  std::string text;
  int64_t done = 0;
  for (const auto* piece : pieces) {
    for (; done < piece->offset + piece->data.byte_count(); ++done) {
      text += std::to_string(done < piece->offset ? 0 : static_cast<int>(piece->data.data()[done - piece->offset]));
      text += done % kPerLine == kPerLine - 1 ? ",\n" : ",";
      if (text.size() < kFlushBytes) continue;
      file.append(text);
      text.clear();
    }
  }
  file.append(text + "};\n}\n");
}

bool has_weights_as_array(const Blueprint& blueprint) {
  return blueprint.options.weights_as_array || blueprint.module.target.architecture == Architecture::Portable;
}

void write_weights(const Blueprint& blueprint, Folder& folder) {
  const std::string name = blueprint.weights_symbol();
  const Substitutions values = {{"name", blueprint.options.name},
                                {"weights", name},
                                {"alignment", std::to_string(blueprint.weights_alignment())},
                                {"bytes", std::to_string(blueprint.weights_object_bytes())}};
  const bool as_array = has_weights_as_array(blueprint);
  if (!as_array) folder.write(name + ".cpp", fill_template("weights.cpp.in", values));
  OutputFile file(folder.add(name + (as_array ? ".cpp" : ".bin")));
  file.resize(0);
  if (as_array) {
    file.append(fill_template("weights_array.cpp.in", values));
    append_as_array(blueprint.module.weights, file);
  } else {
    file.resize(blueprint.weights_object_bytes());
    file.write_weights(0, blueprint.module.weights);
  }
}

// These come after the user's flags, which must not change a result: floats follow IEEE, integers wrap, and only fma()
// fuses. Link-time optimisation would compile the code again with other flags, and loses the weights' .incbin.
// model.cpp.in says why null pointers matter.
Command exactness_flags() {
  return {"-fno-fast-math", "-fno-math-errno", "-ffp-contract=off", "-fwrapv", "-fno-delete-null-pointer-checks",
          "-fno-lto"};
}

Command compile_flags(const Blueprint& blueprint) {
  // The last three keep the C++ library out.
  Command flags = {blueprint.options.optimize_size ? "-Os" : "-O2", "-fno-exceptions", "-fno-rtti",
                   "-fno-threadsafe-statics"};
  const System system = blueprint.module.target.system;
  if (system == System::Linux) flags.push_back("-fPIC");
  if (system == System::None) flags.insert(flags.end(), {"-ffunction-sections", "-fdata-sections"});
  if (blueprint.options.sanitize)
    flags.insert(flags.end(), {fmt::format("-fsanitize={}", kSanitizers), "-fno-sanitize-recover=all"});
  return flags;
}

std::string cmake_lists(const Blueprint& blueprint) {
  const std::string weights = blueprint.weights_symbol();
  const Cpu& cpu = blueprint.module.target.cpus[0];
  std::string flags = to_shell_text(compile_flags(blueprint)) + "\n  " + to_shell_text(exactness_flags());
  if (cpu.x86_level == 0 && !cpu.compiler_options.empty()) flags += fmt::format("\n  {}", cpu.compiler_options);
  const std::string dependency = fmt::format(
      "set_source_files_properties({0}.cpp PROPERTIES OBJECT_DEPENDS \"${{CMAKE_CURRENT_SOURCE_DIR}}/{0}.bin\")",
      weights);
  return fill_template("CMakeLists.txt.in",
                       {{"name", blueprint.options.name},
                        {"weights", weights},
                        {"flags", flags},
                        {"weights_dependency", has_weights_as_array(blueprint) ? "" : dependency}});
}

}  // namespace

void write_cpp_project(const Blueprint& blueprint, Folder& folder) {
  const std::string source = model_source(blueprint);
  folder.write(blueprint.options.name + ".cpp", source);
  copy_runtime(source, folder);
  write_weights(blueprint, folder);
  folder.write("CMakeLists.txt", cmake_lists(blueprint));
}

void build_cpp_project(const Blueprint& blueprint, const Folder& folder, const Objects& objects) {
  Command common = cxx_compiler(blueprint.module.target);
  // Clang's own headers are enough, so the other system's SDK is not needed.
  if (blueprint.module.target.uses_clang()) common.push_back("-nostdlibinc");
  for (const Command& flags :
       {Command{"-std=c++17", "-I."}, compile_flags(blueprint), environment_words("CXXFLAGS"), exactness_flags()}) {
    common.insert(common.end(), flags.begin(), flags.end());
  }
  for (const auto& [stem, object] :
       {std::pair(blueprint.options.name, objects.code), {blueprint.weights_symbol(), objects.weights}}) {
    Command command = common;
    command.insert(command.end(), {"-c", stem + ".cpp", "-o", object});
    folder.run(command, "set CXX to GCC 9 or Clang 13 or later for this target, or pass --backend llvm or --no-build");
  }
}

}  // namespace ingot

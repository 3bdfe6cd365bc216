#include "compiler/api/weights_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "compiler/api/digest.h"
#include "compiler/backend/common/output_file.h"
#include "compiler/support/files.h"
#include "compiler/support/join.h"
#include "compiler/target/targets.h"
#include "runtime/weights_file.h"

namespace ingot {
namespace {

// Writes a module out with a number in place of each name that it declares, and with no comments or messages.
class Outline {
 public:
  Outline(const loop::Module& module, int64_t weight_bytes) {
    add(INGOT_VERSION, module.target.triple, join(cpu_names(module.target)), weight_bytes);
    for (const loop::Function& function : module.functions) add_function(function);
    for (const loop::Entry& entry : module.entries) {
      add(entry.name, entry.inputs.size());
      for (const auto* ports : {&entry.inputs, &entry.outputs}) {
        for (const loop::Port& port : *ports) add_port(port);
      }
    }
    for (const loop::State& state : module.states) {
      add(to_string(state.dtype), to_string(state.shape), state.initial_offset, state.initial_bytes);
    }
    for (const loop::Weights::Piece& piece : module.weights.pieces) {
      add(std::string_view(reinterpret_cast<const char*>(piece.data.data()), piece.data.byte_count()));
    }
  }

  const std::string& text() const { return text_; }

 private:
  void add(const auto&... values) { ((text_ += fmt::format("{},", values)), ...); }

  void add_type(const loop::Type& type) { add(static_cast<int>(type.scalar), type.lanes, type.is_pointer); }

  void add_variable(const std::string& name) { add(variables_.try_emplace(name, variables_.size()).first->second); }

  void add_port(const loop::Port& port) {
    add(port.name, to_string(port.dtype), port.scale, port.zero_point, port.sizes.size());
    for (const loop::PortSize& size : port.sizes) add(size.fixed, size.bound);
  }

  void add_function(const loop::Function& function) {
    functions_.try_emplace(function.name, functions_.size());
    variables_.clear();
    add(function.parameters.size());
    for (const loop::Parameter& parameter : function.parameters) add_variable(parameter.name);
    add_block(function.body);
  }

  void add_block(const loop::Block& block) {
    for (const loop::Statement& statement : block) {
      if (statement.kind == loop::StatementKind::Comment) continue;
      add(static_cast<int>(statement.kind), statement.count, statement.args.size());
      add_variable(statement.name);
      for (const loop::Expr& arg : statement.args) add_expr(*arg);
      add_block(statement.body);
      add_block(statement.otherwise);
    }
    add("end");
  }

  void add_expr(const loop::Node& node) {
    add(static_cast<int>(node.op), node.bits, node.args.size());
    add_type(node.type);
    if (node.op == loop::Op::Variable) add_variable(node.name);
    if (node.op == loop::Op::Call || node.op == loop::Op::Address) {
      add(functions_.contains(node.name) ? std::to_string(functions_.at(node.name)) : node.name);
    }
    for (const loop::Expr& arg : node.args) add_expr(*arg);
  }

  std::string text_;
  std::unordered_map<std::string, size_t> functions_, variables_;
};

}  // namespace

uint64_t code_id(const loop::Module& module, int64_t weight_bytes) {
  // 15 digits keep it positive as a signed number, and the bit above them keeps it from 0.
  constexpr int kDigits = 15;
  const std::string hash = digest(Outline(module, weight_bytes).text());
  return std::stoull(hash.substr(0, kDigits), nullptr, 16) | uint64_t{1} << 4 * kDigits;
}

void write_weights_file(const std::string& path, const loop::Weights& weights, uint64_t code_id) {
  constexpr int64_t kHeaderBytes = sizeof(rt::WeightsHeader), kPieceBytes = 1 << 20;
  const int64_t bytes = align_up(weights.bytes, rt::kWeightsBlockBytes);
  OutputFile file(path);
  file.resize(kHeaderBytes + bytes);
  file.write_weights(kHeaderBytes, weights);

  const InputFile written(path);
  rt::WeightsChecksum checksum;
  for (int64_t at = 0; at < bytes; at += kPieceBytes) {
    const std::string piece = written.read(kHeaderBytes + at, std::min(kPieceBytes, bytes - at));
    checksum.add(reinterpret_cast<const uint8_t*>(piece.data()), piece.size());
  }
  const rt::WeightsHeader header{rt::kWeightsMagic, rt::kWeightsVersion, code_id, static_cast<uint64_t>(bytes),
                                 checksum.value()};
  file.write_at(0, {reinterpret_cast<const char*>(&header), sizeof header});
}

}  // namespace ingot

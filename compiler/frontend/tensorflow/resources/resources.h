// The variables, tables and files of a model, which its initialisers and all its entry points share.
//
// A model is imported more than once: into a program for each initialiser, and again whenever an import finds that a
// variable is used otherwise than was assumed. Contents last from one program to the next; state numbers do not.
#pragma once

#include <deque>
#include <map>

#include "compiler/frontend/tensorflow/op_context.h"
#include "compiler/frontend/tensorflow/resources/restore.h"
#include "compiler/frontend/tensorflow/structure/graph_plan.h"

namespace ingot::tf {

struct Variable {
  std::string name;
  DataType type = DataType::Invalid;
  PartialShape shape;
  SavedVariable saved;
  // An op of an entry point that uses it, if there is one.
  std::string needed_by;
  // It lives only as long as one call.
  bool is_temporary = false;
  // Once it is read from the checkpoint or initialised.
  std::optional<Array> value;

  // Whether the instance keeps it. Otherwise it is a constant.
  bool is_state = false;
  // The axes along which an assignment may change its size.
  std::vector<int> open_axes;
  // These are about the program being built.
  int state = -1;
  bool was_written = false;
};

class Resources {
 public:
  Resources(const Model& model, const ImportOptions& options, const GraphIndex& index);

  const Model& model() const { return model_; }
  const Restorer& restorer() const { return restorer_; }
  const std::vector<std::string>& files() const { return files_; }
  std::vector<std::string>& remarks() { return remarks_; }

  // Notes the variables that an entry point uses and writes.
  void declare(const Plan& plan);
  void begin_program();
  // Whether the program must be built again, since variables change shape or are never written after all.
  bool revise_assumptions(bool is_complete);
  // Whether a Squeeze of a free axis may give both ranks. If the import then fails, it is repeated without that.
  bool try_both_ranks() { return has_tried_both_ranks_ = allows_both_ranks_; }
  // Keeps the tables that an initialiser filled. `states` are those of its program.
  void keep_tables(const std::vector<Array>& states);

  int find_variable(const FlatNode& node);
  int variable_count() const { return static_cast<int>(variables_.size()); }
  Variable& variable(int number) { return variables_[number]; }
  const Variable& variable(int number) const { return variables_[number]; }
  bool has_value(int number) const;
  // The variable's first value. If it has none, throws an error that lists all the needed variables without one.
  const Array& value(int number);
  ir::Value* read_state(ir::Builder& b, int number);
  void write_state(ir::Builder& b, int number, ir::Value* tensor);

  int open_table(ir::Program& program, const FlatNode& node, const Array& empty);
  const Table& table(int number) const { return tables_[number].table; }

  // The state of the node's random generator, made on first use.
  int random_state(ir::Program& program, const FlatNode& node, const Array& initial);

  std::string read_file(const std::string& name);

 private:
  struct KeptTable {
    Table table;
    Array contents;
  };

  int state_of(ir::Program& program, int number);

  const Model& model_;
  const ImportOptions& options_;
  Restorer restorer_;
  std::deque<Variable> variables_;
  std::deque<KeptTable> tables_;
  // By resource_key().
  std::map<std::string, int> numbers_;
  std::map<const FlatNode*, int> random_states_;
  bool has_opened_axes_ = false;
  bool allows_both_ranks_ = true, has_tried_both_ranks_ = false;
  std::vector<std::string> files_;
  std::vector<std::string> remarks_;
};

// Whether the checkpoint has the variable, with its type and shape.
bool is_restorable(const Variable& variable, const Restorer& restorer);
UserError explain_missing_variables(const std::vector<const Variable*>& variables, const Model& model,
                                    const Restorer& restorer);

}  // namespace ingot::tf

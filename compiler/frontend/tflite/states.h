// What a model keeps from call to call. All signatures share it.
#pragma once

#include <map>
#include <set>

#include "compiler/frontend/tflite/model.h"
#include "compiler/tensor/checker.h"

namespace ingot::tflite {

// Each function gives the number of one of the program's states, and adds that when it is first asked for.
class States {
 public:
  explicit States(ir::Program& program) : program_(program) {}

  // A recurrent layer's tensor. A quantised one starts at its zero point.
  int of_tensor(const Tensor& tensor);
  // A resource variable, which has the type and the zero point of the tensor that is first read from it or assigned.
  int of_variable(const std::string& name, const Tensor& like, const Ints& shape);
  // What a custom op keeps to itself. `part` tells its states apart.
  int of_operator(const Operator& op, const std::string& part, const Array& initial);

  // Requires the state's type and shape.
  void write(tensor::Checker& checker, int state, ir::Value* tensor) const;

 private:
  int add(const std::string& name, Array initial);

  ir::Program& program_;
  std::map<const Tensor*, int> tensors_;
  std::map<std::string, int> variables_;
  std::map<std::pair<const Operator*, std::string>, int> operators_;
  std::set<std::string> names_;
  int64_t bytes_ = 0;
};

}  // namespace ingot::tflite

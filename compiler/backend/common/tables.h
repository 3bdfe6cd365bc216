// A library's constant tables: the descriptor of ingot.h, and the runtime's Model. Both back ends spell out this list.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/backend/common/blueprint.h"

namespace ingot {

struct Datum {
  enum class Kind : uint8_t {
    Int32,
    Uint32,
    Size,   // size_t
    Float,  // `number` has its bits
    Null,
    Text,      // const char*
    Weights,   // their start, plus `number`
    Function,  // the module's function `text`, for CPU `number`
    Symbol,    // an earlier table, or a function of the runtime
  };
  Kind kind;
  int64_t number = 0;
  std::string text;
  // The struct's field, for the reader.
  std::string field;
};

struct Table {
  enum class Form : uint8_t { Struct, ArrayOfStructs, ArrayOfValues };
  std::string name;
  // Of the struct or the element, in C++.
  std::string type;
  Form form;
  // A row is a struct's fields, or one value.
  std::vector<std::vector<Datum>> rows;
};

constexpr const char* kDescriptorTable = "descriptor";
// The name that runtime/instance.h declares.
constexpr const char* kModelTable = "ingot_model_table";

// The model table is the last.
std::vector<Table> make_tables(const Blueprint& blueprint);

// Of the states' names, types and shapes. A snapshot fits a library only if theirs are equal.
uint32_t fingerprint_of(const std::vector<loop::State>& states);

}  // namespace ingot

// The input is a message, an Example and a SequenceExample.
#include "runtime/kernels/example.h"
#include "runtime/kernels/protobuf.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;

namespace {

void fuzz_message(Harness& h, std::string_view input) {
  const Type types[] = {Type::String, Type::I32, Type::Bool, Type::F32, Type::U64, Type::String};
  const std::vector<FieldCoding> codings = {{1, WireType::Bytes, 0, 0, 0, 0},   {2, WireType::Varint, 1, 1, 1, 1},
                                            {3, WireType::Varint, 0, 0, 0, 2},  {4, WireType::Fixed32, 0, 1, 0, 3},
                                            {5, WireType::Fixed64, 0, 1, 1, 4}, {9, WireType::Bytes, 0, 1, 0, 5}};
  Tensors operands = {h.texts({2}, {input, ""}), h.operand(Type::I64, {36}, codings)};
  Tensors results = {h.result(Type::I32, {2, 6})};
  for (const FieldCoding& coding : codings) {
    operands.push_back(h.result(types[coding.position], {}));
    results.push_back(h.result(types[coding.position], {2, coding.is_repeated ? -1 : 1}));
  }
  Tensors decoded = h.run(protobuf_decode, operands, results);
  if (decoded.empty()) return;
  decoded.insert(decoded.begin() + 1, operands[1]);
  h.run(protobuf_encode, decoded, {h.result(Type::String, {2})});
}

void fuzz_features(Harness& h, const Tensor& features) {
  const int64_t rows = features.count();
  for (const Type type : {Type::String, Type::F32, Type::I64}) {
    h.run(example_values, {features, h.text("key")},
          {h.result(type, {-1}), h.result(Type::I64, {rows + 1}), h.result(Type::Bool, {rows})});
  }
}

}  // namespace

void fuzz(std::string_view input) {
  Harness h;
  fuzz_message(h, input);
  h.run(example_entries, {h.text(input), h.texts({2}, {"", "a"}), h.ints({1, 1})},
        {h.result(Type::String, {2, 1}), h.result(Type::Bool, {2, 1})});
  fuzz_features(h, h.text(input));
  const Tensors steps =
      h.run(example_steps, {h.text(input), h.text("key")}, {h.result(Type::String, {-1}), h.result(Type::I64, {2})});
  if (!steps.empty()) fuzz_features(h, steps[0]);
}

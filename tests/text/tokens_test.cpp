// The tokenisers' tables, and their time on hostile text.
#include <random>

#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/frontend/tensorflow/ops/tokenisers/trie_builder.h"
#include "compiler/interpreter/kernels.h"
#include "compiler/tensor/unicode_data.h"
#include "runtime/text/trie.h"
#include "tests/common/catch.h"

namespace ingot::tf {

using namespace tensor;

namespace {

template <typename T>
uint32_t checksum(const std::vector<T>& items, uint32_t so_far = 0) {
  return crc32c({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)}, so_far);
}

uint32_t checksum(const PropertyTable& table, uint32_t so_far = 0) {
  return checksum(table.values, checksum(table.bounds, so_far));
}

uint32_t checksum_of_sets(const std::string& property, std::initializer_list<const char*> values) {
  uint32_t sum = 0;
  for (const char* value : values) sum = checksum(CharacterSet::with_property(property, value).value().bounds(), sum);
  return sum;
}

// If a newer ICU fails this, Unicode has changed an old character: undo that in unicode_data.cpp.
TEST_CASE("Unicode tables do not depend on the version of ICU", "[unicode]") {
  CHECK(checksum_of_sets("gc", {"Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Me", "Nd", "Nl", "No", "Pc", "Pd", "Ps",
                                "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk", "So", "Zs", "Zl", "Zp", "Cc", "Cf"}) ==
        0xa1896843);
  CHECK(checksum_of_sets("sc", {"Common", "Inherited", "Latin", "Han", "Arabic", "Kawi"}) == 0x69ac1de3);
  CHECK(checksum_of_sets("Cased", {""}) + checksum_of_sets("Case_Ignorable", {""}) +
            checksum_of_sets("White_Space", {""}) ==
        0x767949ee);
  CHECK(checksum(script_table(kUnicodeOfStringOps), checksum(script_table(kUnicodeOfTfText))) == 0x1d7f7371);
  CHECK(checksum(case_changes(false), checksum(case_changes(true))) == 0x503f23a0);
  uint32_t sum = 0;
  for (const auto kind : {Decomposition::Canonical, Decomposition::Compatible, Decomposition::CaseFolding}) {
    const NormalisationTables& tables = normalisation_tables(kind);
    sum = checksum(tables.classes, crc32c(tables.decompositions, sum));
    sum = checksum(tables.changed, checksum(tables.starts, checksum(tables.compositions, sum)));
  }
  CHECK(sum == 0x89d0c638);
}

TEST_CASE("a trie finds its keys and nothing else") {
  std::mt19937 random(1);
  const auto random_key = [&] {
    std::string key(1 + random() % 5, ' ');
    for (char& byte : key) byte = static_cast<char>(random() % 2 == 0 ? 1 + random() % 255 : 'a' + random() % 3);
    return key;
  };
  std::vector<std::string> keys(5000);
  std::map<std::string_view, int32_t> entries;
  for (std::string& key : keys) entries.emplace(key = random_key(), entries.size());
  const std::vector<uint32_t> units = build_trie(entries);
  const rt::Trie trie{units.data(), std::ssize(units)};

  for (const auto& [key, value] : entries) REQUIRE(trie.find({key.data(), std::ssize(key)}) == value);
  for (int trial = 0; trial < 5000; ++trial) {
    const std::string key = random_key();
    REQUIRE(trie.find({key.data(), std::ssize(key)}) == (entries.contains(key) ? entries.at(key) : -1));
  }
}

TEST_CASE("a very long run of combining marks is put in order") {
  constexpr int kPairs = 50'000;
  // U+0301 has class 230, and U+0323 has 220.
  std::string text = "q", below, above;
  for (int i = 0; i < kPairs; ++i) {
    text += "\u0301\u0323";
    below += "\u0323";
    above += "\u0301";
  }
  const NormalisationTables& tables = normalisation_tables(Decomposition::Canonical);
  const auto words = [](const std::vector<int32_t>& numbers) {
    return Array::from_ints(DType::I32, {std::ssize(numbers)}, {numbers.begin(), numbers.end()});
  };
  const std::vector<Array> operands = {Array::from_strings({}, {text}),
                                       words(tables.changed),
                                       words(tables.starts),
                                       Array::from_strings({}, {tables.decompositions}),
                                       words(tables.classes.bounds),
                                       words(tables.classes.values),
                                       Array(DType::I32, {0, 3})};
  const bool is_in_order =
      run_kernel("unicode_normalise", operands, {{DType::String, {}}}, nullptr, "node")[0].string_at(0) ==
      "q" + below + above;
  CHECK(is_in_order);
}

TEST_CASE("a packed ragged tensor has no more rows than its bytes hold") {
  // A thousand rows, and one byte.
  const Array packed = Array::from_strings({1}, {std::string("\xe8\3\0\0\0\0\0\0!", 9)});
  const std::vector<KernelResult> results = {{DType::String, {-1}}, {DType::I64, {2}}, {DType::I64, {-1}}};
  CHECK(run_kernel("ragged_unpack", {packed}, results, nullptr, "node")[2].size() == 1);
}

}  // namespace
}  // namespace ingot::tf

// Facts about Unicode characters. They come from ICU at compile time, and a library holds only the tables it uses.
// Each use is pinned to the version of Unicode that TensorFlow 2.19 has for it, so a newer ICU gives the same tables.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct USet;

namespace ingot::tensor {

constexpr const char* kUnicodeOfRegexes = "15.0";
constexpr const char* kUnicodeOfStringOps = "13.0";
constexpr const char* kUnicodeOfTfText = "12.1";

class CharacterSet {
 public:
  CharacterSet();
  CharacterSet(int32_t first, int32_t last);
  // As ICU names them: ("gc", "Lu"), ("sc", "Greek"), ("Cased", ""). Empty if there is no such property.
  static std::optional<CharacterSet> with_property(const std::string& property, const std::string& value = "",
                                                   const std::string& version = kUnicodeOfRegexes);

  void add(const CharacterSet& other);
  void add_other_cases();
  void invert();
  // The rising code points at which membership changes.
  std::vector<int32_t> bounds() const;

 private:
  std::unique_ptr<USet, void (*)(USet*)> set_;
};

struct CaseChange {
  int32_t from;
  // Padded with zeros.
  std::array<int32_t, 3> to;
};

// Every character that changes, out of context and in no particular language, in rising order.
std::vector<CaseChange> case_changes(bool to_upper);

// values[n] holds for the code points from bounds[n - 1] up to bounds[n].
struct PropertyTable {
  std::vector<int32_t> bounds, values;
};

// ICU's script codes, and -1 for what is no code point.
PropertyTable script_table(const std::string& version);

// CaseFolding is Unicode's NFKC_Casefold.
enum class Decomposition { Canonical, Compatible, CaseFolding };

// Hangul syllables are left to arithmetic.
struct NormalisationTables {
  // The rising code points that change. Number n becomes decompositions[starts[n], starts[n + 1]), in UTF-8.
  std::vector<int32_t> changed, starts;
  std::string decompositions;
  PropertyTable classes;
  // Triples, in rising order: two code points and their composite.
  std::vector<int32_t> compositions;
};

const NormalisationTables& normalisation_tables(Decomposition kind);

}  // namespace ingot::tensor

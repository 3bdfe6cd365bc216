// Facts about Unicode characters. They come from ICU at compile time, and a library holds only the tables it uses.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct USet;

namespace ingot::tf {

class CharacterSet {
 public:
  CharacterSet();
  CharacterSet(int32_t first, int32_t last);
  // As ICU names them: ("gc", "Lu"), ("sc", "Greek"), ("Cased", ""). Empty if there is no such property.
  static std::optional<CharacterSet> with_property(const std::string& property, const std::string& value = "");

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
PropertyTable script_table();

}  // namespace ingot::tf

// The only file that calls ICU.
#include "compiler/frontend/tensorflow/ops/unicode_data.h"

#define U_SHOW_CPLUSPLUS_API 0
#include <unicode/uchar.h>
#include <unicode/ucpmap.h>
#include <unicode/uset.h>
#include <unicode/ustring.h>

#include "compiler/support/error.h"

namespace ingot::tf {

CharacterSet::CharacterSet() : set_(uset_openEmpty(), uset_close) {}
CharacterSet::CharacterSet(int32_t first, int32_t last) : set_(uset_open(first, last), uset_close) {}

std::optional<CharacterSet> CharacterSet::with_property(const std::string& property, const std::string& value) {
  const std::u16string wide_property(property.begin(), property.end()), wide_value(value.begin(), value.end());
  CharacterSet found;
  UErrorCode status = U_ZERO_ERROR;
  uset_applyPropertyAlias(found.set_.get(), wide_property.c_str(), -1, wide_value.c_str(), -1, &status);
  if (U_FAILURE(status)) return std::nullopt;
  return found;
}

void CharacterSet::add(const CharacterSet& other) { uset_addAll(set_.get(), other.set_.get()); }

void CharacterSet::add_other_cases() {
  // By simple case folding, which maps one character to one. ICU's own closure also joins those that fold to one
  // string.
  static const std::vector<std::pair<UChar32, UChar32>> foldings = [] {
    std::vector<std::pair<UChar32, UChar32>> pairs;
    const std::vector<int32_t> bounds = with_property("Case_Sensitive").value().bounds();
    for (size_t range = 0; range < bounds.size(); range += 2) {
      for (UChar32 code = bounds[range]; code < bounds[range + 1]; ++code) {
        if (const UChar32 folded = u_foldCase(code, U_FOLD_CASE_DEFAULT); folded != code)
          pairs.emplace_back(code, folded);
      }
    }
    return pairs;
  }();
  for (const auto& [code, folded] : foldings) {
    if (uset_contains(set_.get(), code)) uset_add(set_.get(), folded);
  }
  for (const auto& [code, folded] : foldings) {
    if (uset_contains(set_.get(), folded)) uset_add(set_.get(), code);
  }
}

void CharacterSet::invert() { uset_complement(set_.get()); }

std::vector<int32_t> CharacterSet::bounds() const {
  std::vector<int32_t> bounds;
  for (int32_t item = 0; item < uset_getItemCount(set_.get()); ++item) {
    UChar32 first = 0, last = 0;
    UErrorCode status = U_ZERO_ERROR;
    uset_getItem(set_.get(), item, &first, &last, nullptr, 0, &status);
    bounds.insert(bounds.end(), {first, last + 1});
  }
  return bounds;
}

std::vector<CaseChange> case_changes(bool to_upper) {
  std::vector<CaseChange> changes;
  const std::vector<int32_t> bounds = CharacterSet::with_property("Case_Sensitive").value().bounds();
  for (size_t range = 0; range < bounds.size(); range += 2) {
    for (UChar32 code = bounds[range]; code < bounds[range + 1]; ++code) {
      std::array<UChar, 8> before{}, after{};
      CaseChange change{code, {}};
      UErrorCode status = U_ZERO_ERROR;
      u_strFromUTF32(before.data(), before.size(), nullptr, &code, 1, &status);
      (to_upper ? u_strToUpper : u_strToLower)(after.data(), after.size(), before.data(), -1, "", &status);
      u_strToUTF32(change.to.data(), change.to.size(), nullptr, after.data(), -1, &status);
      INGOT_ASSERT(U_SUCCESS(status));
      if (before != after) changes.push_back(change);
    }
  }
  return changes;
}

PropertyTable script_table() {
  UErrorCode status = U_ZERO_ERROR;
  const UCPMap* scripts = u_getIntPropertyMap(UCHAR_SCRIPT, &status);
  INGOT_ASSERT(U_SUCCESS(status));
  PropertyTable table{{0}, {-1}};
  while (table.bounds.back() <= UCHAR_MAX_VALUE) {
    uint32_t script = 0;
    const UChar32 last =
        ucpmap_getRange(scripts, table.bounds.back(), UCPMAP_RANGE_NORMAL, 0, nullptr, nullptr, &script);
    table.values.push_back(static_cast<int32_t>(script));
    table.bounds.push_back(last + 1);
  }
  table.values.push_back(-1);
  return table;
}

}  // namespace ingot::tf

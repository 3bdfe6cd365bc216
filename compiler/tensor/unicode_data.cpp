// The only file that calls ICU. A version is pinned by leaving out the characters that came after it, and by undoing
// the few changes that later versions made to older characters.
#include "compiler/tensor/unicode_data.h"

#define U_SHOW_CPLUSPLUS_API 0
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uscript.h>
#include <unicode/uset.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <map>

#include "compiler/support/error.h"
#include "compiler/support/function_ref.h"

namespace ingot::tensor {
namespace {

using SetPointer = std::unique_ptr<USet, void (*)(USet*)>;

// What versions from 15.1 to 17.0 changed. A set is named by its property's value or, if that is binary, by the
// property.
struct Membership {
  UChar32 code;
  std::string_view set;
  bool is_member;
};
constexpr Membership kOldMemberships[] = {{0x295, "Ll", true},    {0x295, "Lo", false},
                                          {0x295, "Cased", true}, {0x1171e, "Mn", true},
                                          {0x1171e, "Mc", false}, {0x1171e, "Case_Ignorable", true}};

int32_t script_of(UChar32 code, const std::string& version) {
  // Version 13.0 gave the first to Armenian, and 14.0 the others to Han.
  const bool was_common = (code == 0x589 && version == kUnicodeOfTfText) || code == 0x16fe2 || code == 0x16fe3;
  return was_common ? USCRIPT_COMMON : u_getIntPropertyValue(code, UCHAR_SCRIPT);
}

// Case folding drops these in every version, whether or not they are assigned.
bool is_reserved_as_ignorable(UChar32 code) {
  return code == 0x2065 || (code >= 0xfff0 && code <= 0xfff8) || (code >= 0xe0000 && code <= 0xe0fff);
}

// Null if there is no such property.
SetPointer icu_set(const std::string& property, const std::string& value = "") {
  const std::u16string wide_property(property.begin(), property.end()), wide_value(value.begin(), value.end());
  SetPointer set(uset_openEmpty(), uset_close);
  UErrorCode status = U_ZERO_ERROR;
  uset_applyPropertyAlias(set.get(), wide_property.c_str(), -1, wide_value.c_str(), -1, &status);
  if (U_FAILURE(status)) set.reset();
  return set;
}

const USet* characters_of(const std::string& version) {
  static std::map<std::string, SetPointer> sets;
  if (!sets.contains(version)) sets.emplace(version, icu_set("Age", version));
  return sets.at(version).get();
}

bool is_in(const USet* set, UChar32 code) { return uset_contains(set, code) != 0; }

// `value` is asked only about the characters of the version, and the others get `otherwise`.
PropertyTable tabulate(const std::string& version, int32_t otherwise, FunctionRef<int32_t(UChar32)> value) {
  const USet* known = characters_of(version);
  PropertyTable table{{}, {-1}};
  for (UChar32 code = 0; code <= UCHAR_MAX_VALUE + 1; ++code) {
    const int32_t next = code > UCHAR_MAX_VALUE ? -1 : is_in(known, code) ? value(code) : otherwise;
    if (next == table.values.back()) continue;
    table.bounds.push_back(code);
    table.values.push_back(next);
  }
  return table;
}

NormalisationTables make_normalisation_tables(const UNormalizer2* normaliser) {
  constexpr UChar32 kFirstHangul = 0xac00, kLastHangul = 0xd7a3;
  NormalisationTables tables{.starts = {0}};
  std::vector<std::array<int32_t, 3>> compositions;
  tables.classes =
      tabulate(kUnicodeOfTfText, 0, [&](UChar32 code) { return unorm2_getCombiningClass(normaliser, code); });
  tables.classes.values.front() = tables.classes.values.back() = 0;
  for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; ++code) {
    std::array<UChar, 32> parts{};
    UErrorCode status = U_ZERO_ERROR;
    const int32_t length = unorm2_getDecomposition(normaliser, code, parts.data(), parts.size(), &status);
    if (length < 0 || (code >= kFirstHangul && code <= kLastHangul)) continue;
    if (!is_reserved_as_ignorable(code) && !is_in(characters_of(kUnicodeOfTfText), code)) continue;
    std::array<char, 96> bytes{};
    int32_t size = 0;
    u_strToUTF8(bytes.data(), bytes.size(), &size, parts.data(), length, &status);
    tables.changed.push_back(code);
    tables.decompositions.append(bytes.data(), size);
    tables.starts.push_back(static_cast<int32_t>(tables.decompositions.size()));

    std::array<UChar32, 32> pair{};
    const int32_t raw_length = unorm2_getRawDecomposition(normaliser, code, parts.data(), parts.size(), &status);
    u_strToUTF32(pair.data(), pair.size(), &size, parts.data(), raw_length, &status);
    INGOT_ASSERT(U_SUCCESS(status));
    if (size == 2 && unorm2_composePair(normaliser, pair[0], pair[1]) == code)
      compositions.push_back({pair[0], pair[1], code});
  }
  std::ranges::sort(compositions);
  for (const auto& triple : compositions)
    tables.compositions.insert(tables.compositions.end(), triple.begin(), triple.end());
  return tables;
}

}  // namespace

CharacterSet::CharacterSet() : set_(uset_openEmpty(), uset_close) {}
CharacterSet::CharacterSet(int32_t first, int32_t last) : set_(uset_open(first, last), uset_close) {}

std::optional<CharacterSet> CharacterSet::with_property(const std::string& property, const std::string& value,
                                                        const std::string& version) {
  CharacterSet found;
  found.set_ = icu_set(property, value);
  if (!found.set_) return std::nullopt;
  uset_retainAll(found.set_.get(), characters_of(version));
  for (const Membership& old : kOldMemberships) {
    if (old.set == (value.empty() ? property : value))
      (old.is_member ? uset_add : uset_remove)(found.set_.get(), old.code);
  }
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
        // Version 15.1 gave these three a simple folding.
        if (code == 0x1fd3 || code == 0x1fe3 || code == 0xfb05) continue;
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
  const std::vector<int32_t> bounds =
      CharacterSet::with_property("Case_Sensitive", "", kUnicodeOfStringOps).value().bounds();
  for (size_t range = 0; range < bounds.size(); range += 2) {
    for (UChar32 code = bounds[range]; code < bounds[range + 1]; ++code) {
      std::array<UChar, 8> before{}, after{};
      CaseChange change{code, {}};
      UErrorCode status = U_ZERO_ERROR;
      u_strFromUTF32(before.data(), before.size(), nullptr, &code, 1, &status);
      (to_upper ? u_strToUpper : u_strToLower)(after.data(), after.size(), before.data(), -1, "", &status);
      u_strToUTF32(change.to.data(), change.to.size(), nullptr, after.data(), -1, &status);
      INGOT_ASSERT(U_SUCCESS(status));
      if (before != after && is_in(characters_of(kUnicodeOfStringOps), change.to[0])) changes.push_back(change);
    }
  }
  return changes;
}

PropertyTable script_table(const std::string& version) {
  return tabulate(version, USCRIPT_UNKNOWN, [&](UChar32 code) { return script_of(code, version); });
}

const NormalisationTables& normalisation_tables(Decomposition kind) {
  static std::map<Decomposition, NormalisationTables> tables;
  if (!tables.contains(kind)) {
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2* normaliser = kind == Decomposition::Canonical    ? unorm2_getNFCInstance(&status)
                                     : kind == Decomposition::Compatible ? unorm2_getNFKCInstance(&status)
                                                                         : unorm2_getNFKCCasefoldInstance(&status);
    INGOT_ASSERT(U_SUCCESS(status));
    tables[kind] = make_normalisation_tables(normaliser);
  }
  return tables[kind];
}

}  // namespace ingot::tensor

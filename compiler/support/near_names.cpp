#include "compiler/support/near_names.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace ingot {
namespace {

// Edit distance takes quadratic time, so long names are compared by their ends.
constexpr size_t kMaxComparedLength = 256;

std::string normalised(std::string_view name) {
  std::string text(name.substr(name.size() - std::min(name.size(), kMaxComparedLength)));
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// Levenshtein's, with a swap of neighbours as one edit. Gives up, with more than `limit`, once it is past that.
size_t edit_distance(std::string_view a, std::string_view b, size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > limit) return limit + 1;
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
    if (*std::min_element(row.begin(), row.end()) > limit) return limit + 1;
  }
  return row.back();
}

// The length of the last whole parts that two slash-separated names share.
size_t shared_tail(std::string_view a, std::string_view b) {
  const auto starts_part = [](std::string_view name, size_t tail) {
    return tail == name.size() || name[name.size() - tail - 1] == '/';
  };
  size_t tail = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  while (tail > 0 && !(starts_part(a, tail) && starts_part(b, tail))) --tail;
  return tail;
}

}  // namespace

std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates, int most) {
  const std::string name = normalised(wanted);
  const size_t limit = std::clamp<size_t>(name.size() / 3, 1, 6);
  std::vector<std::pair<size_t, size_t>> ranked;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const std::string candidate = normalised(candidates[i]);
    const size_t edits = edit_distance(name, candidate, limit);
    const size_t tail = shared_tail(name, candidate);
    // Another scope counts as three edits, and the longer the shared part the better.
    constexpr size_t kEdit = kMaxComparedLength + 1;
    const size_t rescoped = 3 * kEdit - tail;
    if (edits <= limit) {
      ranked.emplace_back(tail > 0 ? std::min(edits * kEdit, rescoped) : edits * kEdit, i);
    } else if (tail > 0) {
      ranked.emplace_back(rescoped, i);
    } else if (name.size() >= 4 && candidate.find(name) != std::string::npos) {
      ranked.emplace_back((limit + 3) * kEdit + candidate.size(), i);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> names;
  for (size_t i = 0; i < ranked.size() && std::ssize(names) < most; ++i) names.push_back(candidates[ranked[i].second]);
  return names;
}

std::string quoted_list(const std::vector<std::string>& names, int most) {
  std::string text;
  for (int i = 0; i < std::ssize(names) && i < most; ++i) text += (i > 0 ? ", '" : "'") + names[i] + "'";
  if (std::ssize(names) > most) text += " and " + std::to_string(names.size() - most) + " more";
  return text;
}

}  // namespace ingot

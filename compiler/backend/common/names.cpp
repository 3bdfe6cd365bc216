#include "compiler/backend/common/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/support/error.h"
#include "compiler/support/function_ref.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq"
    " complex errno i386 imaginary linux noreturn stderr stdin stdout unix"
    " int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t"
    " BUFSIZ EOF INFINITY NAN NULL NFDBITS WCONTINUED WEOF WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED"
    " Inputs Outputs ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_alphanumeric(char c) { return is_digit(c) || is_lower(c) || is_upper(c); }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

std::string clean(std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!is_alphanumeric(name[i])) continue;
    if (!result.empty() && !is_alphanumeric(name[i - 1])) result += '_';
    result += name[i];
  }
  if (result.empty() || is_digit(result[0])) result.insert(0, "t");
  return is_reserved(result) ? result + "_" : result;
}

// `wanted`, or the first numbered form of it that `take` accepts.
std::string first_free_name(const std::string& wanted, FunctionRef<bool(const std::string&)> take) {
  std::string name = wanted;
  for (int number = 2; !take(name); ++number)
    name = fmt::format("{}{}{}", wanted, wanted.ends_with('_') ? "" : "_", number);
  return name;
}

std::vector<std::string> name_fields(const std::vector<loop::Port>& ports, const LibraryOptions& options,
                                     std::unordered_set<std::string>& aliased) {
  std::vector<std::string> fields(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    for (const auto& [name, field] : options.aliases) {
      if (name != ports[i].name) continue;
      if (!fields[i].empty()) throw UserError(fmt::format("--alias names '{}' twice", name));
      if (std::find(fields.begin(), fields.end(), field) != fields.end()) {
        throw UserError(fmt::format("--alias gives two fields the name '{}'", field));
      }
      fields[i] = field;
      aliased.insert(name);
    }
  }
  std::unordered_set<std::string> used(fields.begin(), fields.end());
  const auto take = [&](const std::string& name) { return used.insert(name).second; };
  for (size_t i = 0; i < ports.size(); ++i) {
    if (fields[i].empty()) fields[i] = first_free_name(clean(ports[i].name), take);
  }
  return fields;
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::all_of(name.begin(), name.end(), [](char c) { return is_alphanumeric(c) || c == '_'; });
}

bool is_reserved(std::string_view name) {
  if (name.ends_with('_') && !name.starts_with('_')) return false;
  // Macros are many, but those with an underscore have no small letters: INT32_MAX, M_PI.
  const bool is_like_macro =
      name.find('_') != std::string_view::npos && std::none_of(name.begin(), name.end(), is_lower);
  const bool is_compilers = name.size() > 1 && name[0] == '_' && (name[1] == '_' || is_upper(name[1]));
  return is_like_macro || is_compilers || name.starts_with("ingot_") || name.starts_with("INGOT_") ||
         kReserved.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

std::string comment_text(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const char last = result.empty() ? '\0' : result.back();
    const bool makes_token = (last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?');
    if (is_printable(c) && c != '\\' && !makes_token) {
      result += c;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  return result;
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || (c == '?' && result.back() == '?')) result += '\\';
    result += is_printable(c) ? std::string(1, c)
              : c == '\n'     ? "\\n"
                              : fmt::format("\\{:03o}", static_cast<uint8_t>(c));
  }
  return result + '"';
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

std::string describe_sizes(const loop::Port& port) {
  std::vector<std::string> sizes;
  for (const loop::PortSize& size : port.sizes) {
    const std::string free_size =
        (size.name.empty() ? "?" : size.name) + (size.bound < 0 ? "" : fmt::format("<={}", size.bound));
    sizes.push_back(size.fixed >= 0 ? std::to_string(size.fixed) : free_size);
  }
  return "[" + join(sizes, ",") + "]";
}

std::vector<EntryNames> name_entries(const loop::Module& module, const LibraryOptions& options) {
  // A key is also part of macros, in capitals.
  std::unordered_set<std::string> keys;
  const auto take = [&](const std::string& key) { return keys.insert(to_upper(key)).second; };
  std::vector<EntryNames> names;
  std::unordered_set<std::string> aliased;
  for (const loop::Entry& entry : module.entries) {
    const std::string key = module.entries.size() > 1 ? first_free_name(clean(entry.name), take) : "";
    names.push_back({key, key.empty() ? options.name : options.name + "_" + key,
                     name_fields(entry.inputs, options, aliased), name_fields(entry.outputs, options, aliased)});
  }
  for (const auto& [name, field] : options.aliases) {
    if (aliased.contains(name)) continue;
    throw UserError(fmt::format("--alias {}={}: there is no input or output '{}'", name, field, name))
        .help("write the name as it is in --input or --output");
  }
  return names;
}

}  // namespace ingot

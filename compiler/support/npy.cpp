#include "compiler/support/npy.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "compiler/support/error.h"

namespace ingot {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;

// NumPy's codes, in DType's order.
constexpr std::array<std::string_view, 14> kTypeCodes = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                         "u4", "u8", "f2", "V2", "f4", "f8", "c8"};

struct Header {
  DType dtype = DType::F32;
  char kind = 'f';
  int64_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Ints shape;
};

[[noreturn]] void fail_header() { throw UserError("its .npy header is malformed"); }

// The header is a Python dictionary. Returns all that follows the key.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  const size_t start = colon == std::string_view::npos ? colon : dictionary.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) fail_header();
  return dictionary.substr(start);
}

int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || number < 0) fail_header();
  text.remove_prefix(end - text.data());
  return number;
}

void parse_type(std::string_view text, Header& header) {
  if (text[0] == '[') throw UserError("it is a structured array, which no tensor can be");
  const std::string_view type = text.substr(1, text.find(text[0], 1) - 1);
  if (type.size() < 2) fail_header();
  header.big_endian = type[0] == '>';
  header.kind = type[1];
  if (header.kind == 'O') {
    throw UserError("it is an array of Python objects").help("for strings, save array.astype('S') or astype('U')");
  }
  if (header.kind == 'S' || header.kind == 'U') {
    std::string_view digits = type.substr(2);
    const int64_t length = take_number(digits);
    // NumPy pads to one byte at least. With none, a tiny file could hold any number of strings.
    if (length == 0 || length > kMaxArrayBytes) fail_header();
    header.dtype = DType::String;
    header.item_bytes = length * (header.kind == 'U' ? 4 : 1);
    return;
  }
  const auto code = std::find(kTypeCodes.begin(), kTypeCodes.end(), type.substr(1));
  if (code == kTypeCodes.end()) throw UserError(fmt::format("Ingot has no type for NumPy's '{}'", type));
  header.dtype = static_cast<DType>(code - kTypeCodes.begin() + 1);
  header.item_bytes = byte_size(header.dtype);
}

Ints parse_shape(std::string_view text) {
  if (text[0] != '(') fail_header();
  Ints shape;
  for (text.remove_prefix(1); !text.starts_with(')');) {
    if (text.empty() || shape.size() > kMaxRank) fail_header();
    // Python 2 wrote "3L".
    if (text[0] == ' ' || text[0] == ',' || text[0] == 'L') {
      text.remove_prefix(1);
    } else {
      shape.push_back(take_number(text));
    }
  }
  return shape;
}

Header take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) throw UserError("it is not in NumPy's .npy format");
  const size_t length_bytes = bytes[kMagic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[kMagic.size() + 2], length_bytes);
  bytes.remove_prefix(kMagic.size() + 2 + length_bytes);
  if (length > bytes.size()) fail_header();
  const std::string_view dictionary = bytes.substr(0, length);
  bytes.remove_prefix(length);

  Header header;
  parse_type(value_of(dictionary, "descr"), header);
  header.fortran_order = value_of(dictionary, "fortran_order").starts_with("True");
  header.shape = parse_shape(value_of(dictionary, "shape"));
  return header;
}

std::string to_utf8(std::string_view utf32, bool is_big_endian) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(is_big_endian ? "UTF-32BE" : "UTF-32LE", &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  std::string text;
  icu::UnicodeString(utf32.data(), static_cast<int32_t>(utf32.size()), converter.getAlias(), status).toUTF8String(text);
  if (U_FAILURE(status)) throw UserError("it holds a character that is not Unicode");
  return text;
}

std::string decode_string(std::string_view item, const Header& header) {
  std::string text = header.kind == 'U' ? to_utf8(item, header.big_endian) : std::string(item);
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

void swap_bytes(Array& array) {
  const int width = array.dtype() == DType::C64 ? 4 : byte_size(array.dtype());
  for (int64_t at = 0; at < array.byte_count(); at += width) std::reverse(array.data() + at, array.data() + at + width);
}

Array from_fortran_order(const Array& stored) {
  const Ints& shape = stored.shape();
  Array array(stored.dtype(), shape);
  for (int64_t from = 0; from < stored.size(); ++from) {
    int64_t to = 0, rest = from;
    for (const int64_t size : shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    array.set_bits(to, stored.bits_at(from));
  }
  return array;
}

std::string encode_header(std::string_view type, const Ints& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{},", size);
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  // The elements start at a multiple of 64.
  text.append(63 - (kMagic.size() + 4 + text.size()) % 64, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace

Array decode_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  if (element_count({element_count(header.shape), header.item_bytes}) != std::ssize(bytes)) {
    throw UserError(fmt::format("its {} bytes do not match its shape {}", bytes.size(), to_string(header.shape)));
  }
  Array array(header.dtype, header.shape);
  if (header.dtype == DType::String) {
    for (int64_t i = 0; i < array.size(); ++i) {
      array.set_string(i, decode_string(bytes.substr(i * header.item_bytes, header.item_bytes), header));
    }
  } else {
    std::memcpy(array.data(), bytes.data(), bytes.size());
    if (header.big_endian) swap_bytes(array);
  }
  if (header.dtype == DType::Bool) {
    for (uint8_t& value : array.elements<uint8_t>()) value = value != 0;
  }
  return header.fortran_order ? from_fortran_order(array) : array;
}

std::string encode_npy(const Array& array) {
  if (array.dtype() != DType::String) {
    const std::string_view code = kTypeCodes[static_cast<int>(array.dtype()) - 1];
    const char order = byte_size(array.dtype()) == 1 ? '|' : '<';
    return encode_header(fmt::format("{}{}", order, code), array.shape())
        .append(reinterpret_cast<const char*>(array.data()), array.byte_count());
  }
  int64_t width = 1;
  for (int64_t i = 0; i < array.size(); ++i) width = std::max(width, std::ssize(array.string_at(i)));
  if (element_count({array.size(), width}) > kMaxArrayBytes) {
    throw UserError(fmt::format("{} strings, padded to {} bytes each, are too large to save", array.size(), width));
  }
  std::string bytes = encode_header(fmt::format("|S{}", width), array.shape());
  for (int64_t i = 0; i < array.size(); ++i) {
    bytes.append(array.string_at(i)).append(width - array.string_at(i).size(), '\0');
  }
  return bytes;
}

}  // namespace ingot

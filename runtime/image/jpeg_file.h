// The segments of a JPEG file (ITU T.81, annex B), read up to one scan at a time.
#pragma once

#include "runtime/image/jpeg_huffman.h"

namespace ingot::rt {
namespace {

struct JpegComponent {
  int32_t id;
  // Its blocks in one minimum coded unit (MCU).
  int32_t across, down;
  int32_t quantiser;
  // The rest is set by the decoder. The side of a block in pixels: under 8 if the image is made smaller.
  int32_t block_size;
  int32_t blocks_across, blocks_down;
  uint8_t* pixels;
  // Only in a progressive file.
  int16_t* coefficients;
  bool has_scan;
  // A bit for each coefficient, in zigzag order, whose last bit has been read.
  uint64_t complete;
  uint16_t steps[64];

  int64_t stride() const { return int64_t{blocks_across} * block_size; }
};

struct JpegScan {
  struct Part {
    JpegComponent* component;
    const JpegCode *dc, *ac;
  };
  Part parts[4];
  // 0 at the end of the file.
  int32_t part_count;
  JpegBand band;
};

// Skips to the next marker, and returns its code. At the end of the bytes that is 0.
inline uint8_t next_jpeg_marker(ByteReader& in) {
  for (uint8_t previous = 0; !in.is_cut_short();) {
    const uint8_t byte = in.byte();
    if (previous == 0xff && byte != 0xff && byte != 0) return byte;
    previous = byte;
  }
  return 0;
}

constexpr uint8_t kFirstRestartMarker = 0xd0;

// It starts as all zeros.
struct JpegFile {
  int32_t width, height;
  bool is_progressive;
  int32_t component_count;
  JpegComponent components[4];
  // The most blocks that a component has in an MCU.
  int32_t across, down;
  // In MCUs, or 0.
  int32_t restart_interval;
  bool has_jfif_marker, has_adobe_marker;
  uint8_t adobe_transform;
  uint16_t quantisers[4][64];
  bool has_quantiser[4];
  // DC, then AC.
  JpegCode codes[2][4];

  Problem read_to_scan(ByteReader& in, JpegScan& scan) {
    constexpr uint8_t kStartOfImage = 0xd8, kEndOfImage = 0xd9, kStartOfScan = 0xda;
    scan.part_count = 0;
    for (uint8_t marker = next_jpeg_marker(in); marker != 0 && marker != kEndOfImage; marker = next_jpeg_marker(in)) {
      if (marker == 1 || (marker >= kFirstRestartMarker && marker <= kStartOfImage)) continue;
      ByteReader segment(in.take(int64_t{in.big_endian(2)} - 2));
      if (in.is_cut_short()) return kCutShort;
      const Problem problem = marker == kStartOfScan ? read_scan_header(segment, scan) : read_segment(marker, segment);
      if (problem != nullptr || segment.is_cut_short())
        return segment.is_cut_short() ? "a segment is too short" : problem;
      if (marker == kStartOfScan) break;
    }
    return nullptr;
  }

  // Whether the first three components are luma and chroma. Files seldom say so, and this is libjpeg's guess.
  bool has_chroma() const {
    if (component_count == 4) return has_adobe_marker && adobe_transform != 0;
    if (component_count != 3 || has_jfif_marker) return component_count == 3;
    if (has_adobe_marker) return adobe_transform != 0;
    return components[0].id != 'R' || components[1].id != 'G' || components[2].id != 'B';
  }

 private:
  Problem read_segment(uint8_t marker, ByteReader& in) {
    switch (marker) {
      case 0xc0:
      case 0xc1:
      case 0xc2: return read_frame(in, marker == 0xc2);
      case 0xc4: return read_codes(in);
      case 0xdb: return read_quantisers(in);
      case 0xdd: restart_interval = static_cast<int32_t>(in.big_endian(2)); return nullptr;
      case 0xe0: has_jfif_marker |= starts_with(in.rest(), "JFIF\0"); return nullptr;
      case 0xee:
        if (in.rest().size < 12 || !starts_with(in.rest(), "Adobe")) return nullptr;
        has_adobe_marker = true;
        adobe_transform = byte_at(in.rest(), 11);
        return nullptr;
      default:
        if (marker < 0xc0) return "it has an unknown marker";
        return marker < 0xd0 ? "it is a lossless, hierarchical or arithmetic-coded JPEG file" : nullptr;
    }
  }

  Problem read_frame(ByteReader& in, bool has_bands) {
    if (component_count != 0) return "it has two frames";
    is_progressive = has_bands;
    if (in.byte() != 8) return "its samples are not of 8 bits";
    height = static_cast<int32_t>(in.big_endian(2));
    width = static_cast<int32_t>(in.big_endian(2));
    component_count = in.byte();
    if (width == 0 || height == 0) return "it has no pixels";
    if (component_count != 1 && component_count != 3 && component_count != 4) return "it has not 1, 3 or 4 components";
    for (int32_t i = 0; i < component_count; ++i) {
      JpegComponent& component = components[i];
      component.id = in.byte();
      const int32_t sampling = in.byte();
      component.across = sampling >> 4;
      component.down = sampling & 15;
      component.quantiser = in.byte();
      if (component.across < 1 || component.across > 4 || component.down < 1 || component.down > 4 ||
          component.quantiser > 3) {
        return "its frame header is not valid";
      }
      if (component.across > across) across = component.across;
      if (component.down > down) down = component.down;
    }
    return nullptr;
  }

  Problem read_codes(ByteReader& in) {
    while (in.rest().size > 16) {
      const int32_t kind = in.byte();
      const auto* counts = reinterpret_cast<const uint8_t*>(in.take(16).data);
      int64_t total = 0;
      for (int length = 0; length < 16; ++length) total += counts[length];
      if ((kind & ~0x13) != 0 || total > 256) return "a Huffman table is not valid";
      JpegCode& code = codes[kind >> 4][kind & 3];
      const Text symbols = in.take(total);
      copy_bytes(code.symbols, symbols.data, symbols.size);
      if (!code.build(counts)) return "a Huffman table is not valid";
    }
    return nullptr;
  }

  Problem read_quantisers(ByteReader& in) {
    while (in.rest().size > 0) {
      const int32_t kind = in.byte(), number = kind & 15;
      if (number > 3) return "a quantisation table is not valid";
      for (int k = 0; k < 64; ++k)
        quantisers[number][kZigzag.places[k]] = static_cast<uint16_t>(in.big_endian(kind > 15 ? 2 : 1));
      has_quantiser[number] = true;
    }
    return nullptr;
  }

  // Null if the file has no such table.
  const JpegCode* find_code(bool is_ac, int32_t number) {
    if (number > 3) return nullptr;
    JpegCode& code = codes[is_ac][number];
    if (!code.is_defined && number < 2) code.build_standard(is_ac, number == 1);
    return code.is_defined ? &code : nullptr;
  }

  Problem read_scan_header(ByteReader& in, JpegScan& scan) {
    constexpr const char* kNotValid = "a scan's header is not valid";
    const int32_t count = in.byte();
    if (count < 1 || count > component_count) return kNotValid;
    ByteReader parts(in.take(int64_t{2} * count));
    const int32_t first = in.byte(), last = in.byte(), bits = in.byte();
    scan.band = is_progressive ? JpegBand{first, last, bits & 15, bits > 15} : JpegBand{0, 63, 0, false};
    const JpegBand& band = scan.band;
    if (is_progressive && (first == 0 ? last != 0 : first > last || last > 63 || count > 1)) return kNotValid;
    if (band.low_bits > 13 || (band.is_refinement && bits >> 4 != band.low_bits + 1)) return kNotValid;
    for (uint32_t used = 0; scan.part_count < count;) {
      const int32_t id = parts.byte(), tables = parts.byte();
      int32_t i = 0;
      while (i < component_count && (components[i].id != id || (used >> i & 1) != 0)) ++i;
      if (i == component_count) return kNotValid;
      used |= 1u << i;
      const JpegScan::Part part{components + i, find_code(false, tables >> 4), find_code(true, tables & 15)};
      if ((band.first == 0 && !band.is_refinement && part.dc == nullptr) || (band.last > 0 && part.ac == nullptr)) {
        return "a Huffman table is missing";
      }
      if (!has_quantiser[part.component->quantiser]) return "a quantisation table is missing";
      scan.parts[scan.part_count++] = part;
    }
    return nullptr;
  }
};

}  // namespace
}  // namespace ingot::rt

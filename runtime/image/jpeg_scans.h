// Decodes all the scans of a JPEG file into one plane of pixels for each component.
#pragma once

#include "runtime/image/jpeg_file.h"

namespace ingot::rt {
namespace {

class JpegScanReader {
 public:
  JpegScanReader(JpegFile& file, const ImageOptions& options)
      : file_(file),
        options_(options),
        mcus_across_(divide_up(file.width, 8 * file.across)),
        mcus_down_(divide_up(file.height, 8 * file.down)) {}

  // `in` is at the data of the first scan.
  Problem read_all(Call& call, ByteReader& in, JpegScan scan) {
    // Each scan visits every block, and may do so in a few bytes.
    constexpr int kMaxScans = 256;
    if (const Problem problem = allocate_planes(call, in.rest().size)) return problem;
    for (int count = 1; scan.part_count > 0; ++count) {
      if (count > kMaxScans) return "it has more than 256 scans";
      if (const Problem problem = read_scan(in, scan)) return problem;
      if (has_coefficients(UINT64_MAX)) break;
      if (const Problem problem = file_.read_to_scan(in, scan)) return problem;
    }
    if (in.is_cut_short() && !has_coefficients(UINT64_MAX) && !options_.accepts_truncation) return kCutShort;
    // If any of the first ten coefficients is left coarse, libjpeg smooths the blocks, which is not done here.
    if (!has_coefficients(0x3ff) && !(options_.accepts_truncation && file_.is_progressive))
      return "its scans end before the image is complete";
    for (int32_t i = 0; file_.is_progressive && i < file_.component_count; ++i) {
      const JpegComponent& component = file_.components[i];
      for (int32_t y = 0; y < component.blocks_down; ++y) {
        for (int32_t x = 0; x < component.blocks_across; ++x)
          draw_block(component, stored_block(component, y, x), y, x);
      }
    }
    return nullptr;
  }

 private:
  // What a restart marker resets.
  struct Interval {
    JpegBits bits;
    int16_t previous_dc[4] = {};
    int32_t empty_blocks = 0;
  };

  bool has_coefficients(uint64_t wanted) const {
    for (int32_t i = 0; i < file_.component_count; ++i) {
      if ((file_.components[i].complete & wanted) != wanted) return false;
    }
    return true;
  }

  int32_t blocks_with_pixels_across(const JpegComponent& c) const {
    return divide_up(file_.width * c.across, 8 * file_.across);
  }
  int32_t blocks_with_pixels_down(const JpegComponent& c) const {
    return divide_up(file_.height * c.down, 8 * file_.down);
  }

  Problem allocate_planes(Call& call, int64_t bytes_left) {
    const int32_t least = 8 / static_cast<int32_t>(options_.ratio);
    for (int32_t i = 0; i < file_.component_count; ++i) {
      JpegComponent& c = file_.components[i];
      // A block takes at least one bit.
      const int64_t coded = int64_t{blocks_with_pixels_across(c)} * blocks_with_pixels_down(c);
      if (coded > 8 * bytes_left && !options_.accepts_truncation) return kCutShort;
      // In an image that is made smaller, subsampled components are shrunk less, in place of being upsampled.
      c.block_size = least;
      while (c.block_size < 8 && file_.across * least % (2 * c.across * c.block_size) == 0 &&
             file_.down * least % (2 * c.down * c.block_size) == 0) {
        c.block_size *= 2;
      }
      c.blocks_across = mcus_across_ * c.across;
      c.blocks_down = mcus_down_ * c.down;
      const int64_t blocks = int64_t{c.blocks_across} * c.blocks_down;
      // Rows are read in whole vectors.
      c.pixels = call.temporary<uint8_t>(blocks * c.block_size * c.block_size + kLaneCount);
      if (file_.is_progressive) c.coefficients = call.temporary<int16_t>(blocks * 64);
      if (c.pixels == nullptr || (file_.is_progressive && c.coefficients == nullptr)) return kNoMemory;
      if (file_.is_progressive) fill_bytes(c.coefficients, 0, blocks * 128);
    }
    return nullptr;
  }

  bool has_fast_dct(const JpegComponent& component) const {
    return component.block_size == 8 && !options_.has_accurate_dct;
  }

  static int16_t* stored_block(const JpegComponent& component, int64_t y, int64_t x) {
    return component.coefficients + 64 * (y * component.blocks_across + x);
  }

  void draw_block(const JpegComponent& component, const int16_t* block, int64_t y, int64_t x) const {
    uint8_t* out = component.pixels + (y * component.stride() + x) * component.block_size;
    if (has_fast_dct(component)) return fast_inverse_dct(block, component.steps, out, component.stride());
    accurate_inverse_dct(block, component.steps, component.block_size, out, component.stride());
  }

  void start_component(JpegComponent& component, const JpegBand& band) const {
    for (int place = 0; !component.has_scan && place < 64; ++place) {
      const uint16_t step = file_.quantisers[component.quantiser][place];
      component.steps[place] = has_fast_dct(component) ? scale_for_fast_dct(step, place) : step;
    }
    component.has_scan = true;
    if (band.low_bits == 0) component.complete |= (UINT64_MAX >> (63 - band.last)) & (UINT64_MAX << band.first);
  }

  Problem read_scan(ByteReader& in, const JpegScan& scan) {
    for (int32_t i = 0; i < scan.part_count; ++i) start_component(*scan.parts[i].component, scan.band);
    // A scan of one component has one block in each MCU, and no blocks that only pad an MCU.
    const bool is_interleaved = scan.part_count > 1;
    const int32_t across = is_interleaved ? mcus_across_ : blocks_with_pixels_across(*scan.parts[0].component);
    const int32_t down = is_interleaved ? mcus_down_ : blocks_with_pixels_down(*scan.parts[0].component);
    Interval interval{JpegBits(in.rest())};
    bool has_ended = false;
    for (int32_t mcu = 0; mcu < across * down; ++mcu) {
      if (file_.restart_interval != 0 && mcu != 0 && mcu % file_.restart_interval == 0 && !has_ended) {
        ByteReader rest(interval.bits.rest());
        const uint8_t marker = next_jpeg_marker(rest);
        has_ended = marker == 0;
        if (!has_ended && marker != kFirstRestartMarker + (mcu / file_.restart_interval - 1) % 8)
          return "a restart marker is missing";
        interval = {JpegBits(rest.rest())};
      }
      read_mcu(scan, has_ended ? nullptr : &interval, mcu / across, mcu % across);
      has_ended |= interval.bits.is_cut_short();
      if (has_ended && !options_.accepts_truncation) return kCutShort;
      if (interval.bits.is_damaged()) return "its compressed data is damaged";
    }
    in = ByteReader(interval.bits.rest());
    return nullptr;
  }

  // With no `interval`, the blocks get no coefficients, which leaves them grey.
  void read_mcu(const JpegScan& scan, Interval* interval, int32_t row, int32_t column) const {
    for (int32_t i = 0; i < scan.part_count; ++i) {
      const JpegScan::Part& part = scan.parts[i];
      const JpegComponent& component = *part.component;
      const int32_t across = scan.part_count > 1 ? component.across : 1,
                    down = scan.part_count > 1 ? component.down : 1;
      for (int32_t y = row * down; y < (row + 1) * down; ++y) {
        for (int32_t x = column * across; x < (column + 1) * across; ++x) {
          if (file_.is_progressive) {
            if (interval != nullptr) read_band(scan, i, *interval, stored_block(component, y, x));
            continue;
          }
          int16_t block[64] = {};
          if (interval != nullptr)
            read_sequential_block(interval->bits, *part.dc, *part.ac, interval->previous_dc[i], block);
          draw_block(component, block, y, x);
        }
      }
    }
  }

  static void read_band(const JpegScan& scan, int32_t part, Interval& interval, int16_t* block) {
    const JpegBand& band = scan.band;
    if (band.first == 0 && band.is_refinement) {
      block[0] = static_cast<int16_t>(block[0] | interval.bits.take(1) << band.low_bits);
    } else if (band.first == 0) {
      block[0] =
          shift_coefficient(read_dc(interval.bits, *scan.parts[part].dc, interval.previous_dc[part]), band.low_bits);
    } else if (band.is_refinement) {
      refine_ac_band(interval.bits, *scan.parts[part].ac, band, interval.empty_blocks, block);
    } else {
      read_ac_band(interval.bits, *scan.parts[part].ac, band, interval.empty_blocks, block);
    }
  }

  JpegFile& file_;
  const ImageOptions& options_;
  int32_t mcus_across_, mcus_down_;
};

}  // namespace
}  // namespace ingot::rt

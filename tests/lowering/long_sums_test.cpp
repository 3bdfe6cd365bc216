// Long float32 sums, in each kind of plan. One running total would be wrong by 1e-4 or more in every case.
#include <algorithm>
#include <cmath>

#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;

namespace {

// In the first two functions, each output is the sum of x's first column, whose elements are all alike, times the
// output's name.
constexpr const char* kSums = R"(
function "free"
  input %x "x" f32[?, 16]
  %all: f32[] = compute { sum[k0: size(%x, 0), k1: 16](%x[k0, k1]) }
  %short_rows: f32[] = compute { sum[k0: size(%x, 0), k1: 11](%x[k0, k1]) }
  %strided: f32[] = compute { sum[k0: size(%x, 0)](%x[k0, 0]) }
  %columns: f32[16] = compute { sum[k0: size(%x, 0)](%x[k0, i0]) }
  %windows: f32[2, 8] = compute { sum[k0: size(%x, 0), k1: 3](%x[k0, i0 + k1 + i1]) }
  %ones: f32[size(%x, 0), 7] = compute { select(equal(%x[i0, i1], f32(-1)), f32(0), f32(1)) }
  %product: f32[7, 16] = compute { sum[k0: size(%x, 0)](%ones[k0, i0] * %x[k0, i1]) }
  %ragged: f32[2, 16] = compute { sum[k0: size(%x, 0) * (i0 + 1)](div(%x[floor_div(k0, 2), i1], f32(i0 + 1))) }
  output %all "16"
  output %short_rows "11"
  output %strided "1"
  output %columns "1.0"
  output %windows "3"
  output %product "1.00"
  output %ragged "1.000"
end
function "fixed"
  input %x "x" f32[200000, 16]
  %halves: f32[2, 1600000] = reshape (%x)
  %ones: f32[1600000] = compute { select(equal(%halves[0, i0], f32(-1)), f32(0), f32(1)) }
  %dots: f32[2] = compute { sum[k0: 1600000](%halves[i0, k0] * %ones[k0]) }
  %product: f32[6, 16] = compute { sum[k0: 200000](%ones[i0 * 200000 + k0] * %x[k0, i1]) }
  output %dots "8"
  output %product "1"
end
function "count"
  input %x "x" f32[]
  %count: f32[] = compute { sum[k0: 20000000](select(equal(floor_mod(k0, 30000001), 30000000), f32(0), %x)) }
  output %count "count"
end)";

Array filled(const Ints& shape, float value) {
  Array array(DType::F32, shape);
  std::ranges::fill(array.elements<float>(), value);
  return array;
}

void check_sums(test::Compiled& compiled, int entry, int64_t rows, float element) {
  const std::vector<std::string> names = ir::parse(kSums).functions[entry].output_names;
  const std::vector<Array> results = compiled.run(entry, {filled({rows, 16}, element)});
  CHECK(compiled.run(entry, {filled({rows, 16}, element)}, 3) == results);
  for (size_t n = 0; n < results.size(); ++n) {
    const double exact = std::stod(names[n]) * static_cast<double>(rows) * element;
    INFO("output " << n << " of function " << entry << " over " << rows << " rows");
    int wrong = 0;
    for (const float got : results[n].elements<float>()) wrong += got != exact && !(std::abs(got / exact - 1) < 3e-6);
    CHECK(wrong == 0);
  }
}

}  // namespace

TEST_CASE("long sums keep their accuracy, their infinities, and their bits on any number of threads") {
  test::Compiled compiled(ir::parse(kSums), {GENERATE(Backend::Llvm, Backend::Cpp)});
  for (const int64_t rows : {0, 1, 128, 129, 257, 200000}) check_sums(compiled, 0, rows, 0.1f);
  check_sums(compiled, 1, 200000, 0.1f);
  check_sums(compiled, 0, 5000, INFINITY);
  CHECK(compiled.run(2, {filled({}, 1)})[0].double_at(0) == 20000000);
}

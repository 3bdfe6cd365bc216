#include "compiler/loop_ir/narrow_indices.h"

#include "compiler/loop_ir/code.h"
#include "compiler/loop_ir/printer.h"
#include "tests/common/catch.h"

using namespace ingot::loop;

namespace {

// for i in [0, n): x[i * 1000 + 1] = x[i], where n is at most `most`.
std::string narrowed_copy(int64_t most) {
  const Expr x = variable("x", pointer_to(Scalar::F32));
  Code code;
  code.for_loop("i", i64(0), variable("n", kI64), 1,
                [&](const Expr& i) { code.store(x, i * i64(1000) + i64(1), load(x, i)); });
  Function function{.body = code.finish()};
  narrow_indices(function, {{"n", {0, most}}});
  return "\n" + print(function.body);
}

}  // namespace

TEST_CASE("indices become i32 exactly where their values fit") {
  CHECK(narrowed_copy(2147484) == R"(
for i_0 in [i32(0), convert<i32>(n)) {
  store(x, (i_0 * i32(1000)) + i32(1), load<f32>(x, i_0))
}
)");
  CHECK(narrowed_copy(2147485) == R"(
for i_0 in [i32(0), convert<i32>(n)) {
  store(x, (convert<i64>(i_0) * 1000) + 1, load<f32>(x, i_0))
}
)");
  CHECK(narrowed_copy(int64_t{1} << 31) == R"(
for i_0 in [0, n) {
  store(x, (i_0 * 1000) + 1, load<f32>(x, i_0))
}
)");
}

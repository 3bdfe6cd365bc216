// The C++ wrapper, on the model of api_test.cpp.
#include <string>
#include <vector>

#include "check.h"
#include "model.hpp"

namespace demo = acme::demo;

extern "C" ingot_status cut_words(ingot_custom_call*) { return INGOT_FAILED; }

int main() {
  demo::Model first;
  CHECK(first.status().ok());
  demo::Model model = std::move(first);
  CHECK(!first.status());  // NOLINT(bugprone-use-after-move)

  const std::vector<float> x = {1, 2, 3, 4, 5, 6};
  const float w[] = {2, 3};
  demo::scale_Outputs out;
  static_assert(noexcept(model.run_scale({}, out)));
  CHECK(model.reserve_scale({{nullptr, {50, 3}}, {nullptr, {50}}}));
  CHECK(model.run_scale({{x, {2, 3}}, {w, {2}}}, out));
  CHECK(out.y.shape(0) == 2 && out.y(1, 2) == 18 && out.y[1] == 4 && out.total() == 15);
  CHECK(model.run_scale({out.y, {w, {2}}}, out));
  CHECK(std::vector<float>(out.y.begin(), out.y.end()) == (std::vector<float>{4, 8, 12, 36, 45, 54}));

  const ingot::Status short_data = model.run_scale({{x, {3, 3}}, {x, {3}}}, out);
  CHECK(short_data.code() == INGOT_INVALID_ARGUMENT &&
        std::string(short_data.message()).find("'x'") != std::string::npos);
  CHECK(out.y.begin() == out.y.end());

  float buffer[6] = {};
  out.y.use_buffer(buffer, 6);
  CHECK(model.run_scale({{x, {2, 3}}, {w, {2}}}, out) && buffer[5] == 18);

  const std::string owned = "two";
  const std::vector<ingot::String> words = {"one", owned};
  demo::swap_Outputs swapped;
  CHECK(model.run_swap({{words, {2}}}, swapped));
  std::vector<char> snapshot(model.snapshot_bytes());
  CHECK(model.save(snapshot.data(), snapshot.size()));
  model = demo::Model();
  CHECK(model.restore(snapshot.data(), snapshot.size()));
  CHECK(model.run_swap({{words, {0}}}, swapped) && swapped.before(1).view() == "two");

  const int64_t limit = 3;
  demo::count_Outputs counted;
  CHECK(model.run_count({&limit}, counted) && counted.numbers.size() == 3);

  demo::Model without_memory(ingot_options INGOT_OPTIONS_INIT);
  demo::draw_Outputs drawn;
  CHECK(without_memory.run_draw({}, drawn).code() == INGOT_OUT_OF_MEMORY);
  CHECK(model.run_draw({}, drawn) && drawn.word() == 42);
  return puts("passed") < 0;
}

// Four threads each run their own instances of three models, which share one pool of threads.
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

#include "counter.hpp"
#include "ingot_threads.h"
#include "layer.hpp"
#include "words.hpp"

namespace {

constexpr int kThreads = 4, kRounds = 10, kBatch = 48, kWidth = 256;

bool counts(counter::Model& model, float step, int round) {
  const float x[] = {step, 0}, by = 2;
  counter::add_Outputs added;
  counter::scale_Outputs scaled;
  return model.run_add({{x, {2}}}, added) && model.run_scale({{&by, {}}}, scaled) &&
         scaled.scaled[0] == 2 * (1 + step * static_cast<float>(round));
}

bool looks_up(acme::words::Model& model) {
  const ingot::String text[] = {"green", "pink"};
  acme::words::Outputs outputs;
  return model.run({{text, {2}}}, outputs) && outputs.id[0] == 1 && outputs.id[1] == -1;
}

bool multiplies(layer::Model& model, float value) {
  const std::vector<float> x(kBatch * kWidth, value);
  layer::Outputs outputs;
  return model.run({{x, {kBatch, kWidth}}}, outputs) && outputs.y(0, 0) == value * (kWidth + 1) &&
         outputs.y(kBatch - 1, kWidth - 1) == value * kWidth;
}

}  // namespace

int main() {
  static ingot_threads pool;
  ingot_threads_start(&pool, 2);
  ingot_options options = ingot::default_options();
  options.parallel = ingot_threads_parallel(&pool);

  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int number = 1; number <= kThreads; ++number) {
    threads.emplace_back([&, value = static_cast<float>(number)] {
      counter::Model first(options);
      acme::words::Model second(options);
      layer::Model third(options);
      for (int round = 1; round <= kRounds; ++round) {
        right += counts(first, value, round) + looks_up(second) + multiplies(third, value);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  ingot_threads_stop(&pool);
  std::printf("%d of %d right\n", right.load(), 3 * kThreads * kRounds);
}

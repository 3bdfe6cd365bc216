// Writes shipping forecasts with a recurrent network:  demo [PROMPT [TEMPERATURE]]
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "forecaster.hpp"

int main(int argc, char** argv) {
  const ingot::String prompt = argc > 1 ? argv[1] : "";
  const float temperature = argc > 2 ? std::strtof(argv[2], nullptr) : 0.8f;

  ingot_options options = ingot::default_options();
  options.seed = std::random_device()();
  forecaster::Model model(options);

  forecaster::Inputs inputs;
  inputs.prompt = &prompt;
  inputs.temperature = &temperature;
  forecaster::Outputs outputs;

  std::size_t letters = 0;
  std::chrono::duration<double, std::micro> time{};
  for (int line = 0; line < 6; ++line) {
    const auto start = std::chrono::steady_clock::now();
    const ingot::Status status = model.run(inputs, outputs);
    time += std::chrono::steady_clock::now() - start;
    if (!status) {
      std::fprintf(stderr, "error: %s\n", status.message());
      return 1;
    }
    std::puts(outputs.text().data);
    letters += outputs.text().size;
  }
  std::printf("\n%zu letters in %.0f microseconds, with no TensorFlow in sight.\n", letters, time.count());
  return 0;
}

#include "tests/lowering/compiled.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "compiler/backend/backend.h"
#include "compiler/ir/verifier.h"
#include "compiler/lowering/lower.h"
#include "compiler/support/error.h"
#include "compiler/target/targets.h"

namespace ingot::test {

Compiled::Compiled(ir::Program program, const Options& options) {
  optimize(program, options.optimize, [](std::string_view) {});
  ir::verify(program);
  LibraryOptions library;
  library.backend = options.backend;
  library.shared = true;
  write_library(lower(program, resolve_target("", options.cpus), {}), library, folder_.path());
  library_ = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library_) throw InternalError(dlerror());
  model_ = reinterpret_cast<const ingot_model* (*)()>(dlsym(library_, "model_descriptor"))();
}

Compiled::~Compiled() { dlclose(library_); }

std::vector<Array> Compiled::run(int entry, const std::vector<Array>& inputs, int threads) {
  ingot_options options = INGOT_OPTIONS_INIT;
  bytes_ = peak_bytes_ = 0;
  options.allocator.user = this;
  options.allocator.allocate = [](void* user, size_t bytes, size_t alignment) {
    auto* self = static_cast<Compiled*>(user);
    self->peak_bytes_ = std::max(self->peak_bytes_, self->bytes_ += bytes);
    // NaN in every float shows a read of what was never written.
    return std::memset(std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment), 0xff, bytes);
  };
  options.allocator.release = [](void* user, void* memory, size_t bytes) {
    static_cast<Compiled*>(user)->bytes_ -= bytes;
    std::free(memory);
  };
  options.parallel.threads = threads;
  options.parallel.run = [](void*, ingot_task task, void* argument, int32_t count) {
    while (count-- > 0) task(argument, count);
  };
  ingot_instance* instance = nullptr;
  INGOT_ASSERT(model_->create(&options, &instance) == INGOT_OK);

  std::vector<ingot_input> given(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    given[i].data = inputs[i].data();
    std::copy(inputs[i].shape().begin(), inputs[i].shape().end(), given[i].shape);
  }
  const ingot_entry& function = model_->entries[entry];
  std::vector<ingot_output> made(function.output_count);
  if (model_->run(instance, entry, given.data(), made.data()) != INGOT_OK) throw UserError(model_->message(instance));
  std::vector<Array> outputs;
  for (int i = 0; i < function.output_count; ++i) {
    const ingot_port& port = function.outputs[i];
    Array& output = outputs.emplace_back(static_cast<DType>(port.type), Ints(made[i].shape, made[i].shape + port.rank));
    std::copy_n(static_cast<const std::byte*>(made[i].data), output.byte_count(), output.data());
  }
  model_->destroy(instance);
  return outputs;
}

}  // namespace ingot::test

#include "compiler/api/runner.h"

#include <fmt/core.h>

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "compiler/api/link.h"
#include "compiler/api/tensor_bytes.h"
#include "compiler/backend/common/embedded.h"
#include "compiler/backend/shared_library.h"
#include "compiler/support/error.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

using Function = Manifest::Function;

ByteReader reply_reader(std::string_view reply) {
  return {reply, "the library's reply does not match its ingot.json", "compile again"};
}

std::vector<std::string> split_lines(const std::string& text) {
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size(); start += lines.back().size() + 1) {
    lines.push_back(text.substr(start, text.find('\n', start) - start));
  }
  return lines;
}

const Function& choose_function(const Manifest& manifest, const Arrays& feed, const std::string& signature) {
  if (signature.empty() && manifest.functions.size() == 1) return manifest.functions[0];
  std::vector<std::string> names;
  std::vector<const Function*> fitting;
  const auto is_fed = [&](const loop::Port& port) { return find_array(feed, port.name) != nullptr; };
  for (const Function& function : manifest.functions) {
    if (function.name == signature) return function;
    names.push_back(function.name);
    if (function.inputs.size() == feed.size() && std::all_of(function.inputs.begin(), function.inputs.end(), is_fed)) {
      fitting.push_back(&function);
    }
  }
  if (signature.empty() && fitting.size() == 1) return *fitting[0];
  throw UserError(signature.empty() ? "the arrays' names do not tell which of the library's functions to call"
                                    : fmt::format("the library has no function '{}'", signature))
      .help("pass --signature with one of " + quoted_list(names));
}

// The library itself checks the sizes.
const Array& checked_input(const Arrays& feed, const loop::Port& port) {
  const Array* array = find_array(feed, port.name);
  if (array == nullptr) {
    std::vector<std::string> names;
    for (const auto& entry : feed) names.push_back(entry.first);
    throw UserError(fmt::format("there is no array for the input '{}', {}", port.name, describe(port)))
        .note(names.empty() ? "the file has no arrays" : "the file has " + quoted_list(names));
  }
  if (array->dtype() == port.dtype && array->rank() == std::ssize(port.sizes)) return *array;
  UserError error(fmt::format("input '{}' must be {}, but the array is {}{}", port.name, describe(port),
                              long_type_name(array->dtype()), to_string(array->shape())));
  if (array->dtype() == port.dtype) throw error.help(fmt::format("give it a shape of rank {}", port.sizes.size()));
  throw error.help(
      fmt::format("save array.astype('{}')", port.dtype == DType::String ? "S" : long_type_name(port.dtype)));
}

}  // namespace

const Array* find_array(const Arrays& arrays, const std::string& name) {
  auto found = arrays.find(name);
  if (found == arrays.end()) found = arrays.find(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name + ":0");
  return found == arrays.end() ? nullptr : &found->second;
}

Runner::Runner(const RunnerOptions& options)
    : options_(options),
      lock_(std::in_place, options.folder, FolderLock::Mode::Read),
      manifest_(read_linkable_folder(options)),
      target_(resolve_target(manifest_.triple, manifest_.cpus)) {
  if (manifest_.code_id != 0) {
    const InputFile weights(options.weights_file.empty() ? join_path(options.folder, manifest_.weights_file())
                                                         : options.weights_file);
    if (::symlink(real_path(weights.path()).c_str(), (folder_ / "0.weights").c_str()) != 0) {
      throw UserError(fmt::format("cannot write in '{}': {}", folder_.path(), std::strerror(errno)));
    }
  } else if (!options.weights_file.empty()) {
    throw UserError(fmt::format("the library in '{}' holds its own weights", options.folder))
        .help("leave out --weights-file");
  }
  if (target_.is_bare_metal() && !is_host(target_) && options.cc.empty()) {
    throw UserError(fmt::format("a library for {} runs only as part of a firmware", target_.triple))
        .help("to check the model's results, compile it for this machine too");
  }
  if (!is_host(target_) && options.emulator.empty()) {
    throw UserError(fmt::format("the library is for {}, which this machine does not run", target_.triple))
        .help("pass an emulator, as in --emulator qemu-aarch64");
  }
}

int Runner::add_call(const std::string& feed, const std::string& signature) {
  const Arrays arrays = read_npz(feed);
  const Function& function = choose_function(manifest_, arrays, signature);
  std::string request;
  put_number(&function - manifest_.functions.data(), request);
  std::vector<const Array*> used;
  for (const loop::Port& port : function.inputs) put_array(*used.emplace_back(&checked_input(arrays, port)), request);
  for (const auto& [name, array] : arrays) {
    if (std::find(used.begin(), used.end(), &array) != used.end()) continue;
    log_.warnings.push_back(fmt::format("the array '{}' of '{}' is no input, and is ignored", name, feed));
  }
  write_file(folder_ / fmt::format("{}.in", calls_.size()), request);
  calls_.push_back(&function);
  return static_cast<int>(calls_.size()) - 1;
}

void Runner::link(bool optimize) const {
  const std::string library = real_path(options_.folder);
  if (links_without_compiler(options_, manifest_)) {
    write_file(folder_ / "runner", embedded_file("host/runner"));
    ::chmod((folder_ / "runner").c_str(), S_IRWXU);
    return link_without_compiler({manifest_.name, join_path(library, manifest_.archive()), folder_ / "library.so"});
  }
  write_file(folder_ / "runner.c", embedded_file("templates/runner.c"));
  Command command = options_.cc.empty() ? c_compiler(target_) : options_.cc;
  const auto add = [&](const Command& words) { command.insert(command.end(), words.begin(), words.end()); };
  add({optimize ? "-O2" : "-O0", "-DMODEL_DESCRIPTOR=" + manifest_.name + "_descriptor", "-iquote", library});
  if (manifest_.code_id != 0) add({"-DWITH_WEIGHTS_FILE"});
  if (options_.threads > 1) add({"-DWITH_THREADS", "-pthread"});
  for (const std::string& sanitizer : manifest_.sanitizers) add({"-fsanitize=" + sanitizer});
  // An emulator then needs none of the target's libraries.
  if (!is_host(target_) && target_.system == System::Linux && manifest_.sanitizers.empty()) add({"-static"});
  add({"-o", folder_ / "runner", folder_ / "runner.c", join_path(library, manifest_.archive())});
  if (!options_.link.empty()) add({"-I", library});
  for (const std::string& file : options_.link) add({real_path(file)});
  add({"-lm"});

  if (!find_program(command[0])) {
    throw UserError(
        fmt::format("running a library needs a C compiler to link it, and '{}' is not installed", command[0]))
        .help("install it, or name another with --cc");
  }
  const ProcessResult result = run_process(command);
  if (result.status != 0) {
    throw UserError(fmt::format("cannot link '{}' into a program", join_path(options_.folder, manifest_.archive())))
        .detail("command", to_shell_text(command))
        .detail("output", result.output);
  }
}

void Runner::execute(bool keep_going, int64_t nanoseconds) {
  if (!is_file(folder_ / "runner")) link(nanoseconds >= 0 || options_.threads > 1);
  lock_.reset();
  std::string job;
  for (const int64_t number :
       {std::ssize(calls_), int64_t{keep_going}, int64_t{options_.threads}, static_cast<int64_t>(options_.seed),
        nanoseconds, int64_t{manifest_.is_profiled()}, int64_t{keeps_state_}}) {
    put_number(number, job);
  }
  write_file(folder_ / "0.job", job);
  Command command = options_.emulator;
  command.insert(command.end(), {folder_ / "runner", folder_.path()});
  if (links_without_compiler(options_, manifest_)) {
    command.insert(command.end(), {folder_ / "library.so", manifest_.name + "_descriptor"});
  }
  const ProcessResult result = run_process(command);
  log_.printed = result.output;
  if (result.signal != 0) {
    crash_ = fmt::format("the library's process died: {}", ::strsignal(result.signal));
  } else if (result.status != 0) {
    crash_ = fmt::format("the library's process ended with status {}", result.status);
  }
  // Otherwise the call that was cut short reports it.
  if (!crash_.empty() && is_file(folder_ / fmt::format("{}.out", calls_.size() - 1))) {
    throw UserError(crash_).detail("output", result.output);
  }
}

void Runner::run(bool keep_going) {
  if (!calls_.empty() || keeps_state_) execute(keep_going, -1);
  if (is_file(folder_ / "0.refused")) throw UserError("cannot load the snapshot: " + read_file(folder_ / "0.refused"));
}

void Runner::start_from(const std::string& snapshot) {
  std::string request;
  put_text(snapshot, request);
  write_file(folder_ / "0.start", request);
  keep_state();
}

std::string Runner::last_state() const {
  if (!crash_.empty()) throw UserError(crash_).detail("output", log_.printed);
  return read_file(folder_ / "0.end");
}

std::string Runner::read_reply(int call) const {
  const std::string path = folder_ / fmt::format("{}.out", call);
  if (!is_file(path)) throw UserError(crash_.empty() ? "the library's process gave no reply" : crash_);
  std::string reply = read_file(path);
  ByteReader reader = reply_reader(reply);
  if (reader.number() != 0) throw UserError(reader.text());
  reply.erase(0, sizeof(int64_t));
  return reply;
}

Outputs Runner::outputs(int call) const {
  const std::string reply = read_reply(call);
  ByteReader reader = reply_reader(reply);
  Outputs arrays;
  for (const loop::Port& port : calls_[call]->outputs)
    arrays.emplace_back(port.name, reader.array(port.dtype, port.sizes.size()));
  return arrays;
}

Timing Runner::bench(double seconds) {
  execute(false, static_cast<int64_t>(seconds * 1e9));
  const std::string reply = read_reply(0);
  ByteReader reader = reply_reader(reply);
  Timing timing;
  timing.first_microseconds = static_cast<double>(reader.number()) / 1e3;
  timing.memory_bytes = reader.number();
  timing.dynamic_bytes = reader.number();
  const int64_t batch = reader.number();
  for (int64_t samples = reader.number(); samples > 0; --samples) {
    timing.microseconds.push_back(static_cast<double>(reader.number()) / 1e3 / static_cast<double>(batch));
    timing.calls += batch;
  }
  for (int64_t kernels = reader.number(); kernels > 0; --kernels) {
    timing.kernels.push_back(
        {reader.text(), split_lines(reader.text()), reader.number(), reader.number(), reader.number()});
    if (!manifest_.is_profiled()) continue;
    Timing::Kernel& kernel = timing.kernels.back();
    for (int64_t* count : {&kernel.weight_bytes, &kernel.tensor_bytes, &kernel.result_bytes}) *count = reader.number();
  }
  return timing;
}

}  // namespace ingot

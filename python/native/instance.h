// An instance of a model in a shared library, called with Python's objects.
// A function that fails sets a Python exception, and returns null or false.
#pragma once

#include <Python.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ingot_threads.h"

namespace ingot::python {

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, DropReference>;

// An input or an output. `_native_ports` in _model.py gives these, in this order.
struct Port {
  PyObject* name;
  PyObject* dtype;
  // For an input, convert(value) gives an array that can be used as it is, or for strings (shape, list of bytes).
  // For an output, convert(shape, dtype) gives an empty array, or for strings convert(shape, list of bytes) a full one.
  PyObject* convert;
};

class Instance {
 public:
  // `error` is the class of exception for a status other than INGOT_OK.
  explicit Instance(PyObject* error) : error_(Py_NewRef(error)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  // `ports` has a pair for each entry, of its inputs and its outputs. All are tuples.
  // `weights` is a buffer with the file of weights, which may be empty.
  bool open(const char* path, const char* symbol, PyObject* ports, int threads, uint64_t seed, PyObject* weights);

  // From a dictionary of inputs to one of outputs. It returns None if the inputs' names are not the entry's.
  PyObject* run(size_t entry, PyObject* inputs);
  PyObject* reset();
  PyObject* snapshot();
  PyObject* restore(const char* snapshot, size_t bytes);

 private:
  struct Entry {
    std::vector<Port> inputs, outputs;
  };

  bool read_ports(PyObject* ports);
  // Waits for other threads' calls without the GIL.
  std::unique_lock<std::mutex> lock();
  PyObject* fail(ingot_status status) const;
  static int is_interrupted(void* self);

  Object error_, ports_, dtype_name_{PyUnicode_InternFromString("dtype")};
  std::vector<Entry> entries_;
  Py_buffer weights_{};
  void* library_ = nullptr;
  const ingot_model* model_ = nullptr;
  ingot_instance* instance_ = nullptr;
  std::unique_ptr<ingot_threads> pool_;
  // The pool's threads do not exist in a forked process.
  pid_t process_ = 0;
  std::mutex mutex_;
  // During a call: its thread, and when it last looked for signals.
  PyThreadState* caller_ = nullptr;
  int64_t last_look_ = 0;
};

}  // namespace ingot::python

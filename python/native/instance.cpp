#include "python/native/instance.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <utility>

namespace ingot::python {
namespace {

constexpr int64_t kNever = -1;

// The inputs of one call. It keeps their memory alive, and unchanged in size, until its end.
class Inputs {
 public:
  explicit Inputs(size_t count) {
    tensors_.reserve(count);
    views_.reserve(count);
  }
  ~Inputs() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

  const ingot_input* data() const { return tensors_.data(); }

  bool add(PyObject* value, const Port& port, const ingot_port& wanted, PyObject* dtype_name) {
    if (wanted.type != INGOT_STRING) {
      const Object dtype(PyObject_GetAttr(value, dtype_name));
      if (dtype.get() == port.dtype && add_array(value, wanted)) return true;
      PyErr_Clear();
    }
    const Object converted(PyObject_CallFunctionObjArgs(port.convert, value, nullptr));
    if (!converted) return false;
    return wanted.type == INGOT_STRING ? add_strings(converted.get()) : add_array(converted.get(), wanted);
  }

 private:
  bool add_array(PyObject* array, const ingot_port& wanted) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) != 0) return false;
    views_.push_back(view);
    const size_t bytes = ingot_type_bytes(wanted.type), alignment = wanted.type == INGOT_COMPLEX64 ? 4 : bytes;
    if (view.ndim != wanted.rank || view.itemsize != static_cast<Py_ssize_t>(bytes) ||
        reinterpret_cast<uintptr_t>(view.buf) % alignment != 0) {
      PyErr_SetString(PyExc_TypeError, "the array is not what the library takes");
      return false;
    }
    std::copy_n(view.shape, view.ndim, tensors_.emplace_back(ingot_input{view.buf, {}}).shape);
    return true;
  }

  bool add_strings(PyObject* shape_and_list) {
    PyObject *shape = nullptr, *list = nullptr;
    if (PyArg_ParseTuple(shape_and_list, "O!O!", &PyTuple_Type, &shape, &PyList_Type, &list) == 0) return false;
    lists_.emplace_back(Py_NewRef(list));
    std::vector<ingot_string>& strings = strings_.emplace_back(PyList_Size(list));
    for (size_t i = 0; i < strings.size(); ++i) {
      char* data = nullptr;
      Py_ssize_t size = 0;
      if (PyBytes_AsStringAndSize(PyList_GetItem(list, static_cast<Py_ssize_t>(i)), &data, &size) != 0) return false;
      strings[i] = {data, static_cast<size_t>(size)};
    }
    ingot_input& tensor = tensors_.emplace_back(ingot_input{strings.data(), {}});
    for (Py_ssize_t axis = 0; axis < std::min<Py_ssize_t>(PyTuple_Size(shape), INGOT_MAX_RANK); ++axis) {
      tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    }
    return true;
  }

  std::vector<ingot_input> tensors_;
  std::vector<Py_buffer> views_;
  std::vector<Object> lists_;
  std::vector<std::vector<ingot_string>> strings_;
};

Object copy_output(const ingot_output& output, const Port& port, const ingot_port& made) {
  const Object shape(PyTuple_New(made.rank));
  if (!shape) return nullptr;
  Py_ssize_t count = 1;
  for (int axis = 0; axis < made.rank; ++axis) {
    PyTuple_SetItem(shape.get(), axis, PyLong_FromLongLong(output.shape[axis]));
    count *= output.shape[axis];
  }
  if (made.type == INGOT_STRING) {
    const Object list(PyList_New(count));
    const auto* strings = static_cast<const ingot_string*>(output.data);
    for (Py_ssize_t i = 0; list && i < count; ++i) {
      PyObject* bytes = PyBytes_FromStringAndSize(strings[i].data, static_cast<Py_ssize_t>(strings[i].size));
      if (bytes == nullptr) return nullptr;
      PyList_SetItem(list.get(), i, bytes);
    }
    return Object(list ? PyObject_CallFunctionObjArgs(port.convert, shape.get(), list.get(), nullptr) : nullptr);
  }
  Object array(PyObject_CallFunctionObjArgs(port.convert, shape.get(), port.dtype, nullptr));
  Py_buffer view;
  if (!array || PyObject_GetBuffer(array.get(), &view, PyBUF_WRITABLE) != 0) return nullptr;
  if (count > 0) std::memcpy(view.buf, output.data, std::min<size_t>(view.len, count * ingot_type_bytes(made.type)));
  PyBuffer_Release(&view);
  return array;
}

bool read_list(PyObject* tuple, int32_t count, std::vector<Port>& ports) {
  if (PyTuple_Size(tuple) != count) return false;
  ports.resize(count);
  for (int32_t i = 0; i < count; ++i) {
    Port& port = ports[i];
    if (PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "OOO", &port.name, &port.dtype, &port.convert) == 0) return false;
  }
  return true;
}

}  // namespace

Instance::~Instance() {
  if (instance_ != nullptr) model_->destroy(instance_);
  if (pool_ && process_ == ::getpid()) ingot_threads_stop(pool_.get());
  if (library_ != nullptr) ::dlclose(library_);
  PyBuffer_Release(&weights_);
}

bool Instance::open(const char* path, const char* symbol, PyObject* ports, int threads, uint64_t seed,
                    PyObject* weights) {
  if (PyObject_GetBuffer(weights, &weights_, PyBUF_SIMPLE) != 0) return false;
  library_ = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* descriptor = library_ != nullptr ? ::dlsym(library_, symbol) : nullptr;
  if (descriptor == nullptr) {
    PyErr_Format(error_.get(), "cannot load the library: %s", ::dlerror());
    return false;
  }
  model_ = reinterpret_cast<const ingot_model* (*)()>(descriptor)();
  if (!read_ports(ports)) {
    PyErr_SetString(error_.get(), "the library does not match its ingot.json\n  help: compile again");
    return false;
  }
  ingot_options options = ingot_heap_options();
  options.seed = seed;
  options.weights = weights_.buf;
  options.weights_bytes = weights_.len;
  options.cancel = {is_interrupted, this};
  if (threads > 1) {
    pool_ = std::make_unique<ingot_threads>();
    process_ = ::getpid();
    ingot_threads_start(pool_.get(), threads);
    options.parallel = ingot_threads_parallel(pool_.get());
  }
  const ingot_status status = model_->create(&options, &instance_);
  if (status != INGOT_OK) fail(status);
  return status == INGOT_OK;
}

bool Instance::read_ports(PyObject* ports) {
  ports_.reset(Py_NewRef(ports));
  if (PyTuple_Size(ports) != model_->entry_count) return false;
  for (int32_t i = 0; i < model_->entry_count; ++i) {
    PyObject *inputs = nullptr, *outputs = nullptr;
    Entry& entry = entries_.emplace_back();
    if (PyArg_ParseTuple(PyTuple_GetItem(ports, i), "OO", &inputs, &outputs) == 0 ||
        !read_list(inputs, model_->entries[i].input_count, entry.inputs) ||
        !read_list(outputs, model_->entries[i].output_count, entry.outputs)) {
      return false;
    }
  }
  return true;
}

PyObject* Instance::run(size_t entry, PyObject* given) {
  const Entry& ports = entries_.at(entry);
  const ingot_entry& described = model_->entries[entry];
  if (PyDict_Size(given) != described.input_count) Py_RETURN_NONE;
  Inputs inputs(ports.inputs.size());
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    const Object value(Py_XNewRef(PyDict_GetItem(given, ports.inputs[i].name)));
    if (!value) Py_RETURN_NONE;
    if (!inputs.add(value.get(), ports.inputs[i], described.inputs[i], dtype_name_.get())) return nullptr;
  }
  std::vector<ingot_output> outputs(ports.outputs.size());

  // The outputs are in the instance's memory, so the lock is held until they are copied.
  const auto held = lock();
  last_look_ = kNever;
  caller_ = PyEval_SaveThread();
  const ingot_status status = model_->run(instance_, static_cast<int32_t>(entry), inputs.data(), outputs.data());
  PyEval_RestoreThread(caller_);
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (status != INGOT_OK) return fail(status);

  Object result(PyDict_New());
  for (size_t i = 0; result && i < outputs.size(); ++i) {
    const Object array = copy_output(outputs[i], ports.outputs[i], described.outputs[i]);
    if (!array || PyDict_SetItem(result.get(), ports.outputs[i].name, array.get()) != 0) return nullptr;
  }
  return result.release();
}

PyObject* Instance::reset() {
  const auto held = lock();
  model_->reset(instance_);
  Py_RETURN_NONE;
}

PyObject* Instance::snapshot() {
  const auto held = lock();
  const size_t size = model_->snapshot_bytes(instance_);
  Object bytes(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  if (!bytes) return nullptr;
  const ingot_status status = model_->save(instance_, PyBytes_AsString(bytes.get()), size);
  return status == INGOT_OK ? bytes.release() : fail(status);
}

PyObject* Instance::restore(const char* snapshot, size_t bytes) {
  const auto held = lock();
  const ingot_status status = model_->restore(instance_, snapshot, bytes);
  return status == INGOT_OK ? Py_NewRef(Py_None) : fail(status);
}

std::unique_lock<std::mutex> Instance::lock() {
  std::unique_lock held(mutex_, std::try_to_lock);
  if (held) return held;
  PyThreadState* thread = PyEval_SaveThread();
  held.lock();
  PyEval_RestoreThread(thread);
  return held;
}

PyObject* Instance::fail(ingot_status status) const {
  const char* message = instance_ != nullptr ? model_->message(instance_) : "";
  return PyErr_Format(error_.get(), "%s", *message != '\0' ? message : ingot_status_text(status));
}

// Ten times a second, a loop of the graph takes the GIL to run Python's signal handlers, so that Ctrl-C ends it.
int Instance::is_interrupted(void* self) {
  Instance& instance = *static_cast<Instance*>(self);
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const int64_t tenths = now.tv_sec * 10 + now.tv_nsec / 100'000'000;
  const int64_t before = std::exchange(instance.last_look_, tenths);
  if (before == tenths || before == kNever) return 0;
  PyEval_RestoreThread(instance.caller_);
  const bool has_raised = PyErr_CheckSignals() != 0;
  instance.caller_ = PyEval_SaveThread();
  return has_raised ? 1 : 0;
}

}  // namespace ingot::python

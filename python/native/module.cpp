// The module ingot._native, which _native.pyi describes. An Instance is held in a capsule.
#include <array>
#include <exception>

#include "python/native/instance.h"

namespace ingot::python {
namespace {

constexpr const char* kCapsuleName = "ingot.Instance";

Instance* instance_in(PyObject* capsule) { return static_cast<Instance*>(PyCapsule_GetPointer(capsule, kCapsuleName)); }

PyObject* open_library(PyObject* arguments) {
  const char *path = nullptr, *symbol = nullptr;
  PyObject *ports = nullptr, *error = nullptr, *weights = nullptr;
  int threads = 1;
  unsigned long long seed = 0;
  if (PyArg_ParseTuple(arguments, "ysOOiKO", &path, &symbol, &ports, &error, &threads, &seed, &weights) == 0)
    return nullptr;
  auto instance = std::make_unique<Instance>(error);
  if (!instance->open(path, symbol, ports, threads, seed, weights)) return nullptr;
  return PyCapsule_New(instance.release(), kCapsuleName, [](PyObject* capsule) { delete instance_in(capsule); });
}

// For PyArg_ParseTuple's "O&".
int to_instance(PyObject* capsule, Instance** instance) {
  *instance = instance_in(capsule);
  return *instance != nullptr ? 1 : 0;
}

PyObject* run(PyObject* arguments) {
  Instance* instance = nullptr;
  int entry = 0;
  PyObject* inputs = nullptr;
  if (PyArg_ParseTuple(arguments, "O&iO!", to_instance, &instance, &entry, &PyDict_Type, &inputs) == 0) return nullptr;
  return instance->run(entry, inputs);
}

PyObject* reset(PyObject* arguments) {
  Instance* instance = nullptr;
  return PyArg_ParseTuple(arguments, "O&", to_instance, &instance) != 0 ? instance->reset() : nullptr;
}

PyObject* snapshot(PyObject* arguments) {
  Instance* instance = nullptr;
  return PyArg_ParseTuple(arguments, "O&", to_instance, &instance) != 0 ? instance->snapshot() : nullptr;
}

PyObject* restore(PyObject* arguments) {
  Instance* instance = nullptr;
  PyObject* bytes = nullptr;
  if (PyArg_ParseTuple(arguments, "O&S", to_instance, &instance, &bytes) == 0) return nullptr;
  return instance->restore(PyBytes_AsString(bytes), PyBytes_Size(bytes));
}

// No C++ exception may reach the interpreter.
template <PyObject* (*function)(PyObject*)>
PyObject* guarded(PyObject* /*module*/, PyObject* arguments) {
  try {
    return function(arguments);
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

}  // namespace
}  // namespace ingot::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit__native() {
  using namespace ingot::python;
  static std::array functions = {PyMethodDef{"open", guarded<open_library>, METH_VARARGS, nullptr},
                                 PyMethodDef{"run", guarded<run>, METH_VARARGS, nullptr},
                                 PyMethodDef{"reset", guarded<reset>, METH_VARARGS, nullptr},
                                 PyMethodDef{"snapshot", guarded<snapshot>, METH_VARARGS, nullptr},
                                 PyMethodDef{"restore", guarded<restore>, METH_VARARGS, nullptr},
                                 PyMethodDef{}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ingot._native", nullptr, -1, functions.data()};
  return PyModule_Create(&module);
}

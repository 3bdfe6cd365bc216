"""Calls a compiled model through ctypes, with nothing but the standard library:  smooth.py libsmoother.so"""

import ctypes
import math
import sys
from ctypes import POINTER, Structure, byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from itertools import accumulate

# These mirror ingot.h.
Shape = c_int64 * 8


class Input(Structure):
    _fields_ = [("data", POINTER(c_float)), ("shape", Shape)]


class Output(Structure):
    _fields_ = [("data", POINTER(c_float)), ("shape", Shape), ("buffer", c_void_p), ("buffer_bytes", c_size_t)]


class Smoother:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.smoother_message.restype = c_char_p
        self.library.smoother_default_options.restype = c_void_p
        options = c_void_p(self.library.smoother_default_options())
        self.instance = c_void_p()
        if status := self.library.smoother_create(options, byref(self.instance)):
            raise RuntimeError(f"cannot create the model: status {status}")

    def close(self) -> None:
        self.library.smoother_destroy(self.instance)

    def __call__(self, series: list[float], rate: float) -> list[float]:
        # In the order of smoother_inputs.
        inputs = (Input * 2)(Input((c_float * len(series))(*series), Shape(len(series))), Input((c_float * 1)(rate)))
        output = Output()
        if self.library.smoother_run(self.instance, inputs, byref(output)):
            raise ValueError(self.library.smoother_message(self.instance).decode())
        return list(output.data[: output.shape[0]])


def main() -> int:
    series, rate = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0], 0.3
    smooth = Smoother(sys.argv[1])
    try:
        smooth([], rate)
    except ValueError as error:
        print("a failed call says why, and does no harm:", error)
    smoothed = smooth(series, rate)
    smooth.close()
    print("smoothed:", *(f"{value:.3f}" for value in smoothed))
    expected = accumulate(series, lambda level, value: level + rate * (value - level))
    return 0 if all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(smoothed, expected, strict=True)) else 1


if __name__ == "__main__":
    sys.exit(main())

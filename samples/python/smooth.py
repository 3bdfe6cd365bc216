"""Calls a compiled model through ctypes, with nothing but the standard library:  smooth.py libsmoother.so"""

import ctypes
import math
import sys
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from itertools import accumulate

# These mirror ingot.h.
Shape = c_int64 * 8
Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)
Release = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)


class Input(Structure):
    _fields_ = [("data", POINTER(c_float)), ("shape", Shape)]


class Output(Structure):
    _fields_ = [("data", POINTER(c_float)), ("shape", Shape), ("buffer", c_void_p), ("buffer_bytes", c_size_t)]


class Options(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("allocate", Allocate),
        ("release", Release),
        ("user", c_void_p),
        ("buffers_and_callbacks", c_void_p * 11),  # all null here
        ("seed", ctypes.c_uint64),
    ]


class Smoother:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.smoother_message.restype = c_char_p
        # The library has no heap of its own, so it gets Python's.
        self.blocks: dict[int, object] = {}
        self.options = Options(ctypes.sizeof(Options), Allocate(self.allocate), Release(self.release))
        self.instance = c_void_p()
        if status := self.library.smoother_create(byref(self.options), byref(self.instance)):
            raise RuntimeError(f"cannot create the model: status {status}")

    def allocate(self, _user: int, size: int, alignment: int) -> int:
        block = ctypes.create_string_buffer(size + alignment)
        address = ctypes.addressof(block) + -ctypes.addressof(block) % alignment
        self.blocks[address] = block
        return address

    def release(self, _user: int, address: int, _size: int) -> None:
        del self.blocks[address]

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

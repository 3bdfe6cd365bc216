#!/usr/bin/python3
"""Runs a compiled library of bounded memory under an emulator, with no heap, and prints what it takes in bytes.

A bare-metal library is linked into a firmware for a board of boards.py, and the last call's instructions are counted
too. Inputs and outputs must be numbers. The exit status is 1 if a result is wrong or a limit is passed.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from boards import HERE, SAMPLE, board_of, firmware_commands

WASI = HERE.parent / "backend/programs/wasi.cjs"

# The command that links, and the command that runs.
HOSTED = {
    "x86_64-linux-gnu": (["x86_64-linux-gnu-gcc", "-static"], []),
    "aarch64-linux-gnu": (["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
    "arm-linux-gnueabihf": (["arm-linux-gnueabihf-gcc", "-static"], ["qemu-arm"]),
    "riscv64-linux-gnu": (["riscv64-linux-gnu-gcc", "-static"], ["qemu-riscv64"]),
    "wasm32-wasi": (["clang-19", "--target=wasm32-wasi"], ["node", "--no-warnings", str(WASI)]),
    "portable": (["cc"], []),
}


def run(command: list[Any]) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")
    return done.stdout + done.stderr


def read_constants(folder: Path, name: str) -> dict[str, int]:
    header = (folder / f"{name}.h").read_text()
    constants = {key: int(value) for key, value in re.findall(rf"#define {name.upper()}_(\w+) (\d+)", header)}
    if "STATE_BYTES" not in constants:
        sys.exit("the library's memory is not bounded: give every free size a bound")
    return constants


def calls_header(manifest: dict[str, Any], constants: dict[str, int], feeds: list[Path]) -> str:
    function = manifest["functions"][0]
    defines = {**constants, "DESCRIPTOR": manifest["name"] + "_descriptor"}
    defines |= {"OUTPUT_COUNT": len(function["outputs"]), "CALL_COUNT": len(feeds)}
    lines = [f'#include "{manifest["name"]}.h"', *(f"#define {key} {value}" for key, value in defines.items())]
    # Beside the weights they are not counted as code, and have room on a board with little flash.
    place = "" if manifest["target"] in HOSTED else '__attribute__((section(".rodata.ingot_weights")))'
    calls = []
    for feed in map(np.load, feeds):
        inputs = []
        for port in function["inputs"]:
            array = feed[port["name"]].astype(port["type"])
            symbol = f"feed_{len(lines)}"
            text = "".join(f"\\{byte:o}" for byte in array.tobytes())
            lines.append(f'{place} static const _Alignas(8) uint8_t {symbol}[] = "{text}";')
            inputs.append(f"{{{symbol}, {{{','.join(map(str, array.shape or [0]))}}}}}")
        calls.append("{" + ",".join(inputs or ["{0}"]) + "}")
    lines.append(f"static const ingot_input calls[][{len(function['inputs']) or 1}] = {{{','.join(calls)}}};")
    return "\n".join(lines) + "\n"


def read_output(numbers: Iterator[int], port: dict[str, Any]) -> np.ndarray:
    shape = [next(numbers) for _ in port["shape"]]
    size = int(np.prod(shape)) * np.dtype(port["type"]).itemsize
    return np.frombuffer(bytes(next(numbers) for _ in range(size)), port["type"]).reshape(shape)


def section_bytes(path: Path) -> list[tuple[str, int]]:
    return [
        (name, int(size)) for name, size in re.findall(r"^(\S+) +(\d+) +\d+$", run(["llvm-size-19", "-A", path]), re.M)
    ]


def code_bytes(manifest: dict[str, Any], archive: Path, program: Path, weights: int) -> int:
    if manifest["target"] in HOSTED:
        loaded = (".text", ".rodata", ".srodata", ".data", "CODE", "DATA")
        return sum(size for name, size in section_bytes(archive) if name.startswith(loaded)) - weights
    return sum(size for name, size in section_bytes(program) if name in (".vectors", ".text", ".data"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by ingot compile")
    parser.add_argument("--call", nargs=2, action="append", required=True, type=Path, metavar=("FEED", "EXPECT"))
    parser.add_argument("--rtol", type=float, default=1e-4)
    parser.add_argument("--atol", type=float, default=1e-5)
    parser.add_argument("--max-code", type=int)
    parser.add_argument("--max-ram", type=int, help="for state, scratch and stack together")
    parser.add_argument("--max-instructions", type=int)
    parser.add_argument("--keep", type=Path, metavar="FILE", help="where to leave the linked program")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    manifest = json.loads((options.folder / "ingot.json").read_text())
    constants = read_constants(options.folder, manifest["name"])
    archive = options.folder / f"lib{manifest['name']}.a"
    triple, cpu = manifest["target"], manifest["cpus"][0]
    with tempfile.TemporaryDirectory() as temporary:
        link, emulator = HOSTED.get(triple) or firmware_commands(triple, cpu, Path(temporary))
        program = Path(temporary) / "program"
        (program.parent / "calls.h").write_text(calls_header(manifest, constants, [feed for feed, _ in options.call]))
        includes = [f"-I{folder}" for folder in (temporary, options.folder, SAMPLE)]
        run([*link, "-Os", *includes, HERE / "main.c", archive, "-lm", "-o", program])
        if options.keep:
            shutil.copy(program, options.keep)
        numbers = map(int, run([*emulator, program]).split())
        code = code_bytes(manifest, archive, program, constants["WEIGHT_BYTES"])

    for _, expect in options.call:
        expected = np.load(expect)
        for port in manifest["functions"][0]["outputs"]:
            got, want = read_output(numbers, port), expected[port["name"]]
            rtol, atol = (options.rtol, options.atol) if got.dtype.kind in "fc" else (0, 0)
            if got.shape != want.shape or not np.allclose(got, want, rtol, atol, equal_nan=True):
                sys.exit(f"output '{port['name']}' differs from {expect}")
    stack, ticks = numbers
    weights, state, scratch = (constants[f"{part}_BYTES"] for part in ("WEIGHT", "STATE", "SCRATCH"))
    # No ticks: there is no counter, or the call outlasted it.
    instructions = round(ticks * board_of(cpu).instructions_per_tick) if ticks else None
    counted = "" if instructions is None else f", instructions {instructions}"
    print(f"code {code}, weights {weights}, state {state}, scratch {scratch}, stack {stack}{counted}")
    for what, used, limit in [
        ("bytes of code", code, options.max_code),
        ("bytes of RAM", state + scratch + stack, options.max_ram),
        ("instructions", instructions, options.max_instructions),
    ]:
        if limit is not None and (used is None or used > limit):
            sys.exit(f"{used} {what} are more than {limit}" if used else f"{what} were not counted")


if __name__ == "__main__":
    main()

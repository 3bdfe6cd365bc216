"""How to link and run a firmware for each bare-metal CPU."""

import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parents[1] / "samples/cortex_m"


@dataclass(frozen=True)
class Board:
    """One of QEMU's machines. Memories are an address and a size, as a linker script writes them."""

    machine: str
    # Under -icount shift=0 an instruction takes a nanosecond, so this is the counter's period.
    instructions_per_tick: float
    flash: tuple[str, str] = ("0x00000000", "4M")
    ram: tuple[str, str] = ("0x20000000", "4M")
    # For the weights, where the flash is small.
    external: tuple[str, str] | None = None
    options: tuple[str, ...] = ()


LARGER_MEMORIES = ("-global", "nrf51-soc.flash-size=4194304", "-global", "nrf51-soc.sram-size=4194304")
MICROBIT = Board("microbit", 62.5, options=LARGER_MEMORIES)
AN547 = Board("mps3-an547", 31.25, ("0x00000000", "512K"), ("0x21000000", "4M"), ("0x60000000", "256M"))
VIRT = Board("virt", 1, ("0x80000000", "32M"), ("0x82000000", "32M"), options=("-bios", "none", "-serial", "stdio"))

# The board, GCC's name for the CPU, and its floating-point unit. QEMU has no M0+ or M85, so an M0 and an M55 stand in.
CORTEX_M = {
    "cortex-m0": (MICROBIT, "cortex-m0", ""),
    "cortex-m0plus": (MICROBIT, "cortex-m0plus", ""),
    "cortex-m3": (Board("mps2-an385", 40), "cortex-m3", ""),
    "cortex-m4": (Board("mps2-an386", 40), "cortex-m4", "fpv4-sp-d16"),
    "cortex-m7": (Board("mps2-an500", 40), "cortex-m7", "fpv5-sp-d16"),
    "cortex-m33": (Board("mps2-an505", 50, ("0x10000000", "4M"), ("0x38000000", "2M")), "cortex-m33", "fpv5-sp-d16"),
    "cortex-m55": (AN547, "cortex-m55", "auto"),
    "cortex-m85": (AN547, "cortex-m55", "auto"),
}


def board_of(cpu: str) -> Board:
    return VIRT if cpu == "rv32imc" else CORTEX_M[cpu][0]


def linker_script(board: Board) -> str:
    """The sample's, with this board's memories."""
    memories = {"FLASH (rx)": board.flash, "RAM (rw)": board.ram, "EXTERNAL (r)": board.external}
    lines = "".join(f"  {name} : ORIGIN = {at[0]}, LENGTH = {at[1]}\n" for name, at in memories.items() if at)
    script = re.sub(r"MEMORY \{.*?\}", f"MEMORY {{\n{lines}}}", (SAMPLE / "mps2-an386.ld").read_text(), flags=re.S)
    return script.replace("weights) } > FLASH", "weights) } > EXTERNAL") if board.external else script


def firmware_commands(triple: str, cpu: str, folder: Path) -> tuple[list[str], list[str]]:
    """The command that links and the command that runs. The linker script goes into `folder`."""
    board = board_of(cpu)
    if board is VIRT:
        link = ["riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "--specs=picolibc.specs"]
        link += [str(HERE / "riscv_board.c")]
    else:
        _, name, fpu = CORTEX_M[cpu]
        floats = [f"-mfpu={fpu}", "-mfloat-abi=hard"] if triple.endswith("hf") else ["-mfloat-abi=soft"]
        link = ["arm-none-eabi-gcc", f"-mcpu={name}", *floats, "-mno-unaligned-access", "--specs=nano.specs"]
        link += [str(SAMPLE / "board.c")]
    (folder / "board.ld").write_text(linker_script(board))
    link += ["-DBARE_METAL", "-nostartfiles", "-Wl,--gc-sections,-z,noexecstack", "-T", str(folder / "board.ld")]
    emulator = ["qemu-system-riscv32" if board is VIRT else "qemu-system-arm", "-machine", board.machine]
    return link, [*emulator, *board.options, "-display", "none", "-semihosting", "-icount", "shift=0", "-kernel"]

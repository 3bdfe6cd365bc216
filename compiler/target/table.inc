// Every platform and CPU that Ingot compiles for. target.h explains the fields.
// cmake/RuntimeBitcode.cmake reads the INGOT_ABI rows, so each of those stays on one line.
// clang-format off

// ---- ABIs: the runtime is compiled to LLVM bitcode once for each, with these flags ----

INGOT_ABI("x86_64-linux-gnu", "")
INGOT_ABI("aarch64-linux-gnu", "")
INGOT_ABI("arm-linux-gnueabihf", "-march=armv7-a -mfpu=vfpv3-d16 -mthumb")
INGOT_ABI("riscv64-linux-gnu", "-march=rv64gc")
INGOT_ABI("wasm32-wasi", "-fno-PIC")
INGOT_ABI("thumbv7em-none-eabihf", "-mcpu=cortex-m4 -mno-unaligned-access -fshort-enums -fno-PIC -fomit-frame-pointer -Os")
INGOT_ABI("arm64-apple-macos11", "")
INGOT_ABI("x86_64-apple-macos11", "")
INGOT_ABI("x86_64-pc-windows-msvc", "-fno-PIC -fno-ms-compatibility -fno-delayed-template-parsing")

// ---- Platforms, for --target ----

INGOT_PLATFORM(.triple = "x86_64-linux-gnu", .architecture = X86_64, .system = Linux, .default_cpu = "x86-64-v3",
               .machine_spellings = "x86_64 amd64", .system_spellings = "linux linux-gnu linux-musl",
               .gnu_prefix = "x86_64-linux-gnu-", .macro = "__x86_64__")
INGOT_PLATFORM(.triple = "aarch64-linux-gnu", .architecture = Aarch64, .system = Linux, .default_cpu = "armv8-a",
               .machine_spellings = "aarch64 arm64", .system_spellings = "linux linux-gnu linux-musl",
               .gnu_prefix = "aarch64-linux-gnu-", .macro = "__aarch64__")
INGOT_PLATFORM(.triple = "arm-linux-gnueabihf", .architecture = Arm, .system = Linux, .pointer_bytes = 4,
               .default_cpu = "armv7-a",
               .machine_spellings = "arm armv7 armv7a armv7l armv7hl armv7hnl armv7ve thumbv7 thumbv7a thumbv7neon",
               .system_spellings = "linux-gnueabihf linux-musleabihf linux-uclibcgnueabihf linux-uclibceabihf",
               .gnu_prefix = "arm-linux-gnueabihf-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "riscv64-linux-gnu", .architecture = Riscv64, .system = Linux, .default_cpu = "rv64gc",
               .machine_spellings = "riscv64 riscv64gc", .system_spellings = "linux linux-gnu linux-musl",
               .gnu_prefix = "riscv64-linux-gnu-", .macro = "__riscv")
INGOT_PLATFORM(.triple = "wasm32-wasi", .architecture = Wasm32, .system = Wasi, .pointer_bytes = 4,
               .default_cpu = "simd128", .machine_spellings = "wasm32",
               .system_spellings = "wasi wasip wasi-threads wasip1-threads emscripten none unknown", .macro = "__wasm32__")
INGOT_PLATFORM(.triple = "thumbv7em-none-eabihf", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m4", .machine_spellings = "thumbv7em armv7em arm",
               .system_spellings = "none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
// The other microcontrollers lay out data as that one does, and its bitcode names no calling convention. So they share
// it, which spares Ingot's own build several minutes.
INGOT_PLATFORM(.triple = "thumbv8m.main-none-eabihf", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m33", .machine_spellings = "thumbv8m.main armv8m.main", .system_spellings = "none-eabihf",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv8.1m.main-none-eabihf", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m55", .machine_spellings = "thumbv8.1m.main armv8.1m.main", .system_spellings = "none-eabihf",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv6m-none-eabi", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m0plus", .machine_spellings = "thumbv6m armv6m", .system_spellings = "none-eabi",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv7m-none-eabi", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m3", .machine_spellings = "thumbv7m armv7m", .system_spellings = "none-eabi",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv7em-none-eabi", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m4", .machine_spellings = "thumbv7em armv7em", .system_spellings = "none-eabi",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv8m.main-none-eabi", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m33", .machine_spellings = "thumbv8m.main armv8m.main", .system_spellings = "none-eabi",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "thumbv8.1m.main-none-eabi", .architecture = CortexM, .pointer_bytes = 4,
               .default_cpu = "cortex-m55", .machine_spellings = "thumbv8.1m.main armv8.1m.main", .system_spellings = "none-eabi",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "arm-none-eabi-", .macro = "__arm__")
INGOT_PLATFORM(.triple = "riscv32-none-elf", .architecture = Riscv32, .pointer_bytes = 4,
               .default_cpu = "rv32imc", .machine_spellings = "riscv32 riscv32imc riscv32imac", .system_spellings = "elf none-elf",
               .abi = "thumbv7em-none-eabihf", .gnu_prefix = "riscv64-unknown-elf-", .macro = "__riscv")
// Scalar C++ for any little-endian core. Its memory sizes allow for 64-bit pointers.
INGOT_PLATFORM(.triple = "portable", .architecture = Portable, .default_cpu = "generic", .macro = "__cplusplus")
INGOT_PLATFORM(.triple = "arm64-apple-macos11", .architecture = Aarch64, .system = MacOs, .default_cpu = "armv8-a",
               .machine_spellings = "aarch64 arm64", .system_spellings = "macos macosx darwin", .macro = "__aarch64__")
INGOT_PLATFORM(.triple = "x86_64-apple-macos11", .architecture = X86_64, .system = MacOs, .default_cpu = "x86-64-v3",
               .machine_spellings = "x86_64 amd64", .system_spellings = "macos macosx darwin", .macro = "__x86_64__")
// Android and iOS lay out data and pass arguments as Linux and macOS do, so they share their bitcode.
INGOT_PLATFORM(.triple = "aarch64-linux-android", .architecture = Aarch64, .system = Linux, .default_cpu = "armv8-a",
               .machine_spellings = "aarch64 arm64", .system_spellings = "linux-android", .abi = "aarch64-linux-gnu",
               .macro = "__aarch64__")
INGOT_PLATFORM(.triple = "x86_64-linux-android", .architecture = X86_64, .system = Linux, .default_cpu = "x86-64-v2",
               .machine_spellings = "x86_64 amd64", .system_spellings = "linux-android", .abi = "x86_64-linux-gnu",
               .macro = "__x86_64__")
INGOT_PLATFORM(.triple = "arm64-apple-ios14", .architecture = Aarch64, .system = MacOs, .default_cpu = "armv8-a",
               .machine_spellings = "aarch64 arm64", .system_spellings = "ios", .abi = "arm64-apple-macos11",
               .macro = "__aarch64__")
INGOT_PLATFORM(.triple = "arm64-apple-ios14-simulator", .architecture = Aarch64, .system = MacOs, .default_cpu = "armv8-a",
               .machine_spellings = "aarch64 arm64", .system_spellings = "ios-simulator ios-sim",
               .abi = "arm64-apple-macos11", .macro = "__aarch64__")
INGOT_PLATFORM(.triple = "x86_64-pc-windows-msvc", .architecture = X86_64, .system = Windows,
               .default_cpu = "x86-64-v3", .machine_spellings = "x86_64 amd64",
               .system_spellings = "windows windows-msvc", .macro = "__x86_64__")

// ---- CPUs, for --cpu. Of an x86-64 library's several, an instance takes the last that its processor can run ----

INGOT_CPU(.name = "x86-64", .architecture = X86_64, .vector_bytes = 16, .x86_level = 1,
          .llvm_cpu = "x86-64", .compiler_options = "sse2")
INGOT_CPU(.name = "x86-64-v2", .architecture = X86_64, .vector_bytes = 16, .x86_level = 2,
          .llvm_cpu = "x86-64-v2", .compiler_options = "sse4.2,popcnt")
// A processor of level 3 that lacks PREFETCHW ignores it.
INGOT_CPU(.name = "x86-64-v3", .architecture = X86_64, .vector_bytes = 32, .features = kFma | kFloat16, .x86_level = 3,
          .llvm_cpu = "x86-64-v3", .llvm_features = "+prfchw",
          .compiler_options = "avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw")
INGOT_CPU(.name = "x86-64-v3+vnni", .architecture = X86_64, .vector_bytes = 32,
          .features = kFma | kFloat16 | kAvxVnni, .x86_level = 3,
          .llvm_cpu = "x86-64-v3", .llvm_features = "+prfchw,+avxvnni",
          .compiler_options = "avxvnni,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw")
INGOT_CPU(.name = "x86-64-v4", .architecture = X86_64, .vector_bytes = 64, .registers = 32,
          .features = kFma | kFloat16, .caches = {32 << 10, 1 << 20}, .x86_level = 4,
          .llvm_cpu = "x86-64-v4", .llvm_features = "+prfchw",
          .compiler_options = "avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw")
INGOT_CPU(.name = "x86-64-v4+vnni", .architecture = X86_64, .vector_bytes = 64, .registers = 32,
          .features = kFma | kFloat16 | kAvx512Vnni, .caches = {32 << 10, 1 << 20}, .x86_level = 4,
          .llvm_cpu = "x86-64-v4", .llvm_features = "+prfchw,+avx512vnni",
          .compiler_options = "avx512vnni,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw")

INGOT_CPU(.name = "armv8-a", .architecture = Aarch64, .vector_bytes = 16, .registers = 32, .features = kFma | kFloat16,
          .llvm_cpu = "generic", .llvm_features = "+neon,+fp-armv8")
INGOT_CPU(.name = "armv8.2-a+dotprod", .architecture = Aarch64, .vector_bytes = 16, .registers = 32,
          .features = kFma | kFloat16 | kDotProduct,
          .llvm_cpu = "generic", .llvm_features = "+v8.2a,+neon,+fp-armv8,+dotprod",
          .compiler_options = "-march=armv8.2-a+dotprod")

INGOT_CPU(.name = "armv7-a", .architecture = Arm, .registers = 32,
          .llvm_cpu = "generic", .llvm_features = "+armv7-a,+thumb-mode,+vfp3d16,-neon,-d32",
          .compiler_options = "-march=armv7-a -mfpu=vfpv3-d16")
INGOT_CPU(.name = "armv7-a+neon", .architecture = Arm, .vector_bytes = 16, .features = kFma | kFloat16,
          .llvm_cpu = "generic", .llvm_features = "+armv7-a,+thumb-mode,+neon,+vfp4,+fp16",
          .compiler_options = "-march=armv7-a -mfpu=neon-vfpv4")

INGOT_CPU(.name = "rv64gc", .architecture = Riscv64, .registers = 32, .features = kFma,
          .llvm_cpu = "generic-rv64", .llvm_features = "+m,+a,+f,+d,+c,+zicsr,+zifencei")

INGOT_CPU(.name = "simd128", .architecture = Wasm32, .vector_bytes = 16,
          .llvm_cpu = "generic", .llvm_features = "+simd128,+sign-ext,+mutable-globals", .compiler_options = "-msimd128")

INGOT_CPU(.name = "cortex-m4", .architecture = CortexM, .only_for_triple = "thumbv7em-none-eabihf", .registers = 32,
          .features = kFma | kFloat16 | kDsp, .caches = {0, 0},
          .llvm_cpu = "cortex-m4", .llvm_features = "+thumb-mode,+strict-align",
          .compiler_options = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -mno-unaligned-access")
// Single precision, which every M7 with a floating-point unit has.
INGOT_CPU(.name = "cortex-m7", .architecture = CortexM, .only_for_triple = "thumbv7em-none-eabihf", .registers = 32,
          .features = kFma | kFloat16 | kDsp, .caches = {4 << 10, 0},
          .llvm_cpu = "cortex-m7", .llvm_features = "+thumb-mode,+strict-align,-fp64",
          .compiler_options = "-mcpu=cortex-m7 -mthumb -mfpu=fpv5-sp-d16 -mfloat-abi=hard -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m33", .architecture = CortexM, .only_for_triple = "thumbv8m.main-none-eabihf", .registers = 32,
          .features = kFma | kFloat16 | kDsp, .caches = {0, 0},
          .llvm_cpu = "cortex-m33", .llvm_features = "+thumb-mode,+strict-align",
          .compiler_options = "-mcpu=cortex-m33 -mthumb -mfpu=fpv5-sp-d16 -mfloat-abi=hard -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m55", .architecture = CortexM, .only_for_triple = "thumbv8.1m.main-none-eabihf",
          .vector_bytes = 16, .registers = 8, .features = kFma | kFloat16 | kDsp | kHelium, .caches = {4 << 10, 0},
          .llvm_cpu = "cortex-m55", .llvm_features = "+thumb-mode,+strict-align",
          .compiler_options = "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard -mno-unaligned-access")
// GCC 12 does not know it by name.
INGOT_CPU(.name = "cortex-m85", .architecture = CortexM, .only_for_triple = "thumbv8.1m.main-none-eabihf",
          .vector_bytes = 16, .registers = 8, .features = kFma | kFloat16 | kDsp | kHelium, .caches = {4 << 10, 0},
          .llvm_cpu = "cortex-m85", .llvm_features = "+thumb-mode,+strict-align,-pacbti",
          .compiler_options = "-march=armv8.1-m.main+mve.fp+fp.dp -mthumb -mfloat-abi=hard -mno-unaligned-access")

// The soft-float ABI. These use no floating-point or vector register, so the core need not have any.
INGOT_CPU(.name = "cortex-m0", .architecture = CortexM, .only_for_triple = "thumbv6m-none-eabi", .registers = 8,
          .features = kSoftFloat, .caches = {0, 0}, .tuning = {.general_registers = 8},
          .llvm_cpu = "cortex-m0", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m0 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m0plus", .architecture = CortexM, .only_for_triple = "thumbv6m-none-eabi", .registers = 8,
          .features = kSoftFloat, .caches = {0, 0}, .tuning = {.general_registers = 8},
          .llvm_cpu = "cortex-m0plus", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m3", .architecture = CortexM, .only_for_triple = "thumbv7m-none-eabi", .registers = 13,
          .features = kSoftFloat, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m3", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m3 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m4", .architecture = CortexM, .only_for_triple = "thumbv7em-none-eabi", .registers = 13,
          .features = kSoftFloat | kDsp, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m4", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m4 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m7", .architecture = CortexM, .only_for_triple = "thumbv7em-none-eabi", .registers = 13,
          .features = kSoftFloat | kDsp, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m7", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m7 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m33", .architecture = CortexM, .only_for_triple = "thumbv8m.main-none-eabi", .registers = 13,
          .features = kSoftFloat | kDsp, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m33", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs",
          .compiler_options = "-mcpu=cortex-m33 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m55", .architecture = CortexM, .only_for_triple = "thumbv8.1m.main-none-eabi", .registers = 13,
          .features = kSoftFloat | kDsp, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m55", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs,-mve",
          .compiler_options = "-mcpu=cortex-m55 -mthumb -mfloat-abi=soft -mno-unaligned-access")
INGOT_CPU(.name = "cortex-m85", .architecture = CortexM, .only_for_triple = "thumbv8.1m.main-none-eabi", .registers = 13,
          .features = kSoftFloat | kDsp, .caches = {0, 0}, .tuning = {.general_registers = 13},
          .llvm_cpu = "cortex-m85", .llvm_features = "+thumb-mode,+strict-align,+soft-float,-fpregs,-mve,-pacbti",
          .compiler_options = "-march=armv8.1-m.main+dsp -mthumb -mfloat-abi=soft -mno-unaligned-access")

INGOT_CPU(.name = "rv32imc", .architecture = Riscv32, .registers = 26, .features = kSoftFloat, .caches = {0, 0},
          .tuning = {.general_registers = 26}, .llvm_cpu = "generic-rv32", .llvm_features = "+32bit,+m,+c",
          .compiler_options = "-march=rv32imc -mabi=ilp32 -ffreestanding")

INGOT_CPU(.name = "generic", .architecture = Portable, .caches = {0, 0})

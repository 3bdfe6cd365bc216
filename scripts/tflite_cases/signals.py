"""Steps for TFLite Micro's signal ops."""

from typing import Any

import numpy as np

from .steps import step
from .writer import Graph, Tensor, schema


def type_code(dtype: Any) -> int:
    return int(getattr(schema.TensorType, np.dtype(dtype).name.upper()))


@step(micro="f32 i16 i32")
def fourier(g: Graph, x: Tensor) -> Any:
    length = 2 ** g.number(2, 6)
    signals = g.input(g.tensor(x.dtype, [2, length - 1]))
    options: dict[str, Any] = {"T": type_code(x.dtype), "fft_length": length}
    spectra = g.op("SignalRfft", [signals], g.like(signals, [2, length + 2]), **options)
    return [spectra, g.op("SignalIrfft", [spectra], g.like(signals, [2, length]), **options)]


@step(litert="f32")
def spectrum(g: Graph, x: Tensor) -> Any:
    shape = [*x.shape[:2], g.pick(1, 2, 4), 5]
    bins = g.op("RFFT2D", [x, g.ints([shape[2], 8])], g.tensor(np.complex64, shape))
    return [g.op(op, [bins], g.like(x, shape)) for op in ("REAL", "IMAG", "COMPLEX_ABS")]


@step(micro="i32")
def audio_features(g: Graph, x: Tensor) -> Any:
    """The front end of TFLite Micro's speech example, with four channels."""

    def table(values: Any) -> Tensor:
        return g.constant(np.asarray(values, np.int16))

    def channels(dtype: Any = np.uint32) -> Tensor:
        return g.tensor(dtype, [4])

    loudest = 2 ** g.number(3, 15) - 1
    samples = g.input(g.tensor(np.int16, [30]), (-loudest, loudest))
    windowed = g.op("SignalWindow", [samples, table(g.values(np.int16, [30], (0, 5000)))], g.like(samples), shift=12)
    scaled, shift = g.op("SignalFftAutoScale", [windowed], [g.like(samples), g.tensor(np.int32, [])])
    bins = g.op("SignalRfft", [scaled], g.like(samples, [34]), T=type_code(np.int16), fft_length=32)
    energies = g.op("SignalEnergy", [bins], g.tensor(np.uint32, [17]), start_index=1, end_index=17)
    weights = [table(g.values(np.int16, [20], (0, 4096))) for _ in range(2)]
    bands = [table([1, 2, 4, 7, 11]), table([0, 2, 4, 8, 12]), table([1, 2, 3, 4, 6])]
    sums = g.op("SignalFilterBank", [energies, *weights, *bands], channels(np.uint64), num_channels=4)
    roots = g.op("SignalFilterBankSquareRoot", [sums, shift], channels())
    options: dict[str, Any] = {
        "num_channels": 4,
        "smoothing_bits": 10,
        "spectral_subtraction_bits": 14,
        "min_signal_remaining": 819,
    }
    options |= {"smoothing": 4090, "one_minus_smoothing": 12294, "clamping": g.pick(False, True)}
    options |= {"alternate_smoothing": 983, "alternate_one_minus_smoothing": 15401}
    cleaned, noise = g.op("SignalFilterBankSpectralSubtraction", [roots], [channels(), channels()], **options)
    gains = table(g.values(np.int16, [125], (0, 900)))
    controlled = g.op("SignalPCAN", [cleaned, noise, gains], channels(), snr_shift=6)
    logs = g.op("SignalFilterBankLog", [controlled], channels(np.int16), input_correction_bits=3, output_scale=64)
    return [shift, sums, roots, cleaned, noise, controlled, logs]


@step(micro="i32")
def streams(g: Graph, x: Tensor) -> Any:
    """Frames that are not valid hold anything, so only the flags of those are recorded."""
    samples, row = g.input(g.tensor(np.int16, [2, 6])), g.input(g.tensor(np.int16, [3]))
    size, flags = g.number(4, 11), [g.tensor(np.bool_, []) for _ in range(5)]
    frames, stacks = [g.like(samples, [2, 2, size]) for _ in range(2)], [g.like(row, [9]) for _ in range(2)]
    for late in (0, 1):
        g.op("SignalFramer", [samples], [frames[late], flags[late]], frame_size=size, frame_step=3, prefill=not late)
        context: dict[str, Any] = {
            "stacker_left_context": 2 - late,
            "stacker_right_context": late,
            "stacker_step": 1 + late,
        }
        g.op("SignalStacker", [row], [stacks[late], flags[2 + late]], num_channels=3, **context)
    slot = g.input(g.tensor(np.int8, [1, 1, 2, 2], 0.1, 7))
    slots = g.variable(g.like(slot, [1, 3, 2, 2]))
    g.op("CIRCULAR_BUFFER", [slot], [slots, flags[4]], cycles_max=2)
    return [
        g.op("SignalDelay", [samples], g.like(samples), delay_length=g.number(1, 9)),
        g.op("SignalOverlapAdd", [frames[0]], g.like(samples), T=type_code(np.int16), frame_step=3),
        frames[0],
        stacks[0],
        g.reshape(slots, [12]),
        *flags,
    ]


@step(micro="i32")
def basic_classifier(g: Graph, x: Tensor) -> Any:
    scores, count = g.input(g.tensor(np.int32, [7]), (-2, 2)), g.number(3, 9)
    inputs = [scores, g.ints(g.values(np.int32, [count], (0, 6))), g.ints(g.values(np.int32, [count], (-2, 2)))]
    return g.op("BasicClassifier", inputs, [g.tensor(np.bool_, [count]), g.tensor(np.int32, [count])])

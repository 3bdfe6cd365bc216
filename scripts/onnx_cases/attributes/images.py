"""Windows, resizing and sampling.

"Not drawn" marks where ONNX Runtime departs from the standard or its reference code, which Ingot follows.
"""

from typing import Any

import numpy as np

from .draw import Draw, use


def image(d: Draw, axes: int, channels: int = 0) -> list[int]:
    return [d.between(1, 2), channels or d.between(1, 3), *d.several(axes, 5, 9 if axes < 3 else 6)]


def window(d: Draw, axes: int) -> dict[str, Any]:
    taps = d.several(axes, 1, 3)
    attributes = {"kernel_shape": taps} | d.some(strides=d.several(axes, 1, 3))
    # Not drawn with SAME: dilations, which its pools forget, and long strides, for which they crop the input.
    if d.between(0, 3) == 0 and np.all(np.less_equal(attributes.get("strides", 1), taps)):
        return attributes | {"auto_pad": d.pick("SAME_UPPER", "SAME_LOWER")}
    attributes |= d.some(dilations=d.several(axes, 1, 2))
    pads = [d.between(0, count - 1) for count in taps * 2]
    return attributes | d.pick({}, {"auto_pad": "VALID"}, {"pads": pads}, {"pads": pads})


@use
def max_pool(d: Draw) -> Any:
    axes = d.between(1, 3)
    return d.g.MaxPool(d.x(*image(d, axes)), **window(d, axes), **d.some(ceil_mode=1, storage_order=1), outputs=2)


@use
def average_pool(d: Draw) -> Any:
    axes = d.between(1, 3)
    return d.g.AveragePool(d.x(*image(d, axes)), **window(d, axes), **d.some(ceil_mode=1, count_include_pad=1))


@use
def lp_pool(d: Draw) -> Any:
    axes = d.between(1, 3)
    return d.g.LpPool(d.x(*image(d, axes)), **window(d, axes), **d.some(ceil_mode=1, p=d.between(1, 3)))


@use
def max_unpool(d: Draw) -> Any:
    axes, stride = d.between(1, 3), d.between(2, 3)
    x, attributes = d.x(*image(d, axes)), {"kernel_shape": [stride] * axes, "strides": [stride] * axes}
    return d.g.MaxUnpool(*d.g.MaxPool(x, **attributes, outputs=2), d.g.Shape(x), **attributes)


@use
def conv(d: Draw) -> Any:
    axes, group, inputs, outputs = d.several(4, 1, 3)
    attributes = window(d, axes)
    weights = d.floats(outputs * group, inputs, *attributes["kernel_shape"])
    bias = d.maybe(lambda: d.floats(outputs * group))
    return d.g.Conv(d.x(*image(d, axes, inputs * group)), weights, bias, group=group, **attributes)


@use
def conv_transpose(d: Draw) -> Any:
    axes, group, inputs, outputs = d.several(4, 1, 3)
    attributes, shape = window(d, axes), image(d, axes, inputs * group)
    strides, taps = attributes.get("strides", [1] * axes), attributes["kernel_shape"]
    sizes = [size * stride + d.between(-1, 1) for size, stride in zip(shape[2:], strides)]
    attributes |= d.some(output_padding=[d.between(0, stride - 1) for stride in strides], output_shape=sizes)
    weights, bias = d.floats(inputs * group, outputs, *taps), d.maybe(lambda: d.floats(outputs * group))
    return d.g.ConvTranspose(d.x(*shape), weights, bias, group=group, **attributes)


def explicit_window(d: Draw, sizes: list[int]) -> tuple[list[int], dict[str, Any], list[int]]:
    """The taps, the other attributes, and the sizes of the result."""
    axes = len(sizes)
    taps, strides, dilations = d.several(axes, 1, 3), d.several(axes, 1, 2), d.several(axes, 1, 2)
    pads = d.several(2 * axes, 0, 2)
    padded = np.array(sizes) + pads[:axes] + pads[axes:]
    results = (padded - (np.array(taps) - 1) * dilations - 1) // strides + 1
    return taps, {"strides": strides, "dilations": dilations, "pads": pads}, results.tolist()


@use
def deform_conv(d: Draw) -> Any:
    group, offset_group = d.several(2, 1, 2)
    shape = image(d, 2, 4)
    taps, attributes, sizes = explicit_window(d, shape[2:])
    points = offset_group * taps[0] * taps[1]
    operands = [d.x(*shape), d.floats(2, 4 // group, *taps), d.x(shape[0], 2 * points, *sizes)]
    operands += [d.maybe(lambda: d.floats(2)), d.maybe(lambda: d.x(shape[0], points, *sizes))]
    return d.g.DeformConv(*operands, group=group, offset_group=offset_group, **attributes)


@use
def columns_to_image(d: Draw) -> Any:
    shape = image(d, 2)  # Not drawn: three axes.
    taps, attributes, sizes = explicit_window(d, shape[2:])
    columns = d.x(shape[0], shape[1] * int(np.prod(taps)), int(np.prod(sizes)))
    return d.g.Col2Im(columns, shape[2:], taps, **attributes)


@use
def resize(d: Draw) -> Any:
    mode, axes = d.pick("nearest", "linear", "cubic"), d.pick([2, 3], [3, 2], [-1])
    way = d.pick(
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"
    )
    attributes = {"mode": mode, "axes": axes, "coordinate_transformation_mode": way} | d.some(
        nearest_mode=d.pick("round_prefer_ceil", "floor", "ceil"), cubic_coeff_a=-0.5, extrapolation_value=7.0
    )
    attributes |= d.some(exclude_outside=int(mode == "cubic"), antialias=int(mode != "nearest"))
    region = np.concatenate([d.uniform(-0.2, 0.4, len(axes)), d.uniform(0.6, 1.2, len(axes))])
    operands = [d.x(*image(d, 2)), region if way == "tf_crop_and_resize" else None]
    # Not drawn: a crop at a scale of 1, and a policy for a negative axis. It skips those axes.
    if way == "tf_crop_and_resize":
        return d.g.Resize(*operands, *d.pick([[0.7] * len(axes)], [None, [13, 2][: len(axes)]]), **attributes)
    if d.flag():
        return d.g.Resize(*operands, [d.pick(0.25, 0.5, 0.7, 1.0, 1.5, 2.0, 2.3) for _ in axes], **attributes)
    if min(axes) >= 0:
        attributes |= d.some(keep_aspect_ratio_policy=d.pick("not_larger", "not_smaller"))
    return d.g.Resize(*operands, None, d.several(len(axes), 1, 13), **attributes)


@use
def grid_sample(d: Draw) -> Any:
    axes = d.between(2, 3)
    shape, mode = image(d, axes), d.pick("nearest", "linear", "cubic" if axes == 2 else "linear")
    grid = d.fed(d.uniform(-3, 3, shape[0], *d.several(axes, 1, 4), axes) * d.pick(1, np.float32(0.4)))
    padding = d.pick("zeros", "border", "reflection")
    return d.g.GridSample(d.x(*shape), grid, mode=mode, padding_mode=padding, align_corners=d.flag())


@use
def affine_grid(d: Draw) -> Any:
    axes, aligns = d.between(2, 3), d.flag()
    sizes = d.several(axes, 2 if aligns else 1, 4)  # Not drawn: the corners of an axis of one element.
    return d.g.AffineGrid(d.x(2, axes, axes + 1), [2, 1, *sizes], align_corners=aligns)


@use
def roi_align(d: Draw) -> Any:
    shape, corners = image(d, 2), d.uniform(-2, 8, 3, 2)
    boxes = np.concatenate([corners, corners + d.uniform(0, 6, 3, 2)], axis=1)
    attributes = d.some(mode="max", coordinate_transformation_mode="output_half_pixel", spatial_scale=0.5)
    attributes |= d.some(output_height=2, output_width=3, sampling_ratio=d.between(1, 3))
    return d.g.RoiAlign(d.x(*shape), d.fed(boxes), d.fed(d.ints(0, shape[0] - 1, 3)), **attributes)


@use
def non_max_suppression(d: Draw) -> Any:
    batch, classes = d.several(2, 1, 3)
    limits = [[d.between(0, 5)], d.maybe(lambda: [d.pick(0.1, 0.5)]), d.maybe(lambda: [d.pick(-0.5, 0.3)])]
    boxes = d.fed(d.uniform(0, 3, batch, 8, 4))
    return d.g.NonMaxSuppression(boxes, d.x(batch, classes, 8), *limits, center_point_box=d.flag())


@use
def pad(d: Draw) -> Any:
    axes, mode = d.pick([0, 1], [-1], [1, 0]), d.pick("constant", "reflect", "edge", "wrap")
    amounts = d.several(2 * len(axes), d.pick(0, -1), d.pick(2, 7))
    return d.g.Pad(d.x(*d.several(2, 3, 5)), amounts, d.maybe(lambda: 2.5), axes, mode=mode)


@use
def center_crop_pad(d: Draw) -> Any:
    return d.g.CenterCropPad(d.x(*d.several(3, 1, 6)), d.several(2, 1, 7), axes=d.pick([0, 1], [-1, 0]))


@use
def depth_and_space(d: Draw) -> Any:
    block = d.between(1, 3)
    deep = d.g.SpaceToDepth(d.x(2, 2, block, 2 * block), blocksize=block)
    return [deep, d.g.DepthToSpace(deep, blocksize=block, mode=d.pick("DCR", "CRD"))]

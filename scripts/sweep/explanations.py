"""Why Ingot and TensorFlow may differ on a case. A difference that no rule here covers is a fault."""

import enum
import re
from dataclasses import dataclass


class Kind(enum.Enum):
    CRASH = "Ingot crashes"
    INGOT_FAILS = "only Ingot refuses or fails"
    TENSORFLOW_FAILS = "only TensorFlow fails"
    RESULTS_DIFFER = "the results differ"


@dataclass
class Difference:
    kind: Kind
    op: str
    # The message of whichever failed, or else how the results differ.
    message: str
    # From record.features_of.
    features: set[str]


@dataclass
class Rule:
    reason: str
    # Regular expressions: for the whole of the op's name, and for a part of the message.
    ops: str = ".*"
    message: str = ""
    features: tuple[str, ...] = ()

    def covers(self, difference: Difference) -> bool:
        is_op = re.fullmatch(self.ops, difference.op) and difference.features.issuperset(self.features)
        return bool(is_op and re.search(self.message, difference.message))


NOT_FINITE = ("not finite",)
UNSET = "TensorFlow leaves this output unset"
BAD_RANGE = "a quantised range is not finite, so TensorFlow converts NaN to an integer"
NAN_ORDER = "TensorFlow compares with NaN, so its result depends on the order of its work"
NAN_PARTS = "which results of arithmetic on infinities are NaN depends on its order"
LETS_PASS = "the input is invalid, but TensorFlow's kernel lets it pass"
UNCHECKED = "the input is invalid, but Ingot does not need it to be valid and gives a result"
BAD_INDICES = "the indices of a sparse tensor are out of order or out of range, which neither checks"

RULES = {
    Kind.CRASH: [],
    Kind.RESULTS_DIFFER: [
        Rule(UNSET, "BlockLSTM(V2)?", r"y[0-5]: .*(element \d\d+ of| is 0,)"),
        Rule(UNSET, "FusedBatchNorm(V[23])?", "y[345]:", ("is_training=False",)),
        Rule(UNSET, "FusedBatchNorm(V[23])?", "y[345]:", ("empty",)),
        Rule(UNSET, "Parse(Sequence)?ExampleV2", r"i(32|64)\[2\], expected i(32|64)\[0?\]"),
        Rule(UNSET, "QuantizedMatMul", features=("empty",)),
        Rule(UNSET, "QuantizedConv2D", r"expected [if]32\[0\]"),
        Rule(UNSET, "SelfAdjointEigV2", "y1:", ("compute_v=False",)),
        Rule(UNSET, "Svd", "y[12]:", ("compute_uv=False",)),
        Rule(UNSET, "Empty", " is 0,"),
        Rule(UNSET, "SparseSegment.*Grad", " is 0,", ("empty",)),
        Rule("TensorFlow leaves the upper triangle unset if the matrix is not positive definite", "Cholesky", " is 0,"),
        Rule("a tensor without elements has no range", "RequantizationRange", features=("empty",)),
        Rule("TensorFlow gives 0 for NaN in a complex matrix", "Cholesky", r"is \(nan, 0\), expected \(0, 0\)"),
        Rule(
            "the sign of an eigenvector or a singular vector is arbitrary",
            "SelfAdjointEigV2|Svd",
            r"y[12]:.* is -?([\d.]{6})\d*, expected -?\1",
        ),
        Rule("TensorFlow overflows in float16, where Ingot works in a wider type", "Qr", "(nan|inf)$", ("float16",)),
        Rule("a float is outside the integer type, which C++ leaves undefined", "Cast", r"is \d+, expected -?\d+$"),
        Rule("the top of qint32 overflows in TensorFlow", "QuantizeV2", "is 2147483647", ("T=qint32",)),
        Rule(BAD_RANGE, "Quantize.*|Requantiz.*|Dequantize|FakeQuant.*Gradient", features=NOT_FINITE),
        Rule(NAN_ORDER, "CTC.*Decoder|.*MaxSuppression.*|Segment(Max|Min)|MaxPool3D|TopKV2", features=NOT_FINITE),
        Rule(NAN_ORDER, "Dilation2DBackprop.*|MaxPoolGrad.*|ResourceApplyAdaMax", features=NOT_FINITE),
        Rule(NAN_PARTS, "I?R?FFT([23]D)?|AudioSpectrogram|LRN|DepthwiseConv2dNativeBackpropInput", "nan", NOT_FINITE),
        Rule(NAN_PARTS, "Cholesky.*|.*Determinant|Matrix.*Solve.*|Qr|Svd", "nan", NOT_FINITE),
        Rule(NAN_PARTS, "LogMatrixDeterminant", "y0: .* is 0,", NOT_FINITE),
        Rule(NAN_PARTS, "Conv.DBackpropFilter.*|CTCLoss|FusedBatchNorm.*|Polygamma|Zeta", "nan", NOT_FINITE),
        Rule(NAN_PARTS, "(LRN|Relu|ResizeBilinear)Grad|ResourceSparseApply(RMSProp|AdagradDA)", "nan", NOT_FINITE),
        Rule(NAN_PARTS, "(Rsqrt|Sigmoid|Sqrt)Grad|DivNoNan|Log1p", "inf.*nan|nan.*inf", ("complex64",)),
        Rule(
            "a complex number with an infinite part is compared exactly", "I?FFT.*", r"is \(-?inf, .*expected \(-?inf"
        ),
        Rule("TensorFlow multiplies an overflow by a sine of 0", "Expm1", r"is \(inf, 0\), .*nan", ("complex64",)),
        Rule("the phase of a singular vector is arbitrary", "Svd", "y[12]:", ("complex64",)),
        Rule(NAN_PARTS, "Cumprod|EuclideanNorm|Expm1|Log1p|Pow|Xlog1py", "nan", ("complex64", *NOT_FINITE)),
        Rule(
            "TensorFlow's vector code divides by a complex infinity otherwise than its scalar code",
            "(Real)?Div|DivNoNan|Xdivy|Inv|Reciprocal|Rsqrt",
            r"is \(0, 0\), expected .*nan",
            ("complex64", *NOT_FINITE),
        ),
        Rule("a colour or a transform is not finite", "Adjust(Hue|Saturation)|.*HSV.*|ImageProj.*", "", NOT_FINITE),
        Rule("TensorFlow leaves this order open", "TopKV2", features=("sorted=False",)),
        Rule("TensorFlow leaves this order open", "CombinedNonMaxSuppression", features=("ties",)),
        Rule("TensorFlow's kernel gives 0 for every integer", "Round", "expected 0$"),
        Rule("an output keeps a free axis of size 1", "Squeeze", r"[\[,]1[\],].*, expected"),
        Rule("TensorFlow hashes 0 and -0 apart in half precision", "Unique.*", features=("float16",)),
        Rule("TensorFlow hashes 0 and -0 apart in half precision", "Unique.*", features=("bfloat16",)),
        Rule("TensorFlow sums in 16 bits, and Ingot in float32", "(Depthwise)?Conv.*", features=("bfloat16",)),
        Rule("TensorFlow sums in 16 bits, and Ingot in float32", "(Depthwise)?Conv.*", features=("float16",)),
        Rule(
            "TensorFlow's softmax underflows, and Ingot keeps its logarithm",
            "CTCLoss",
            "y0: .*expected inf|y1: .*e-\\d\\d$",
        ),
        Rule(
            "TensorFlow's series stops before it reaches the terms near a pole",
            "Polygamma|Zeta",
            features=("negative",),
        ),
        Rule("TensorFlow leaves an empty volume reshaped", "FusedBatchNormGradV3", r"y0: f32\[", ("empty",)),
        Rule("TensorFlow gives NaN for the given moments of no elements", "FusedBatchNorm.*", "y[12]:", ("empty",)),
        Rule("leading_dims contradicts the list, which no gradient's does", "TensorListConcatV2", r"\], expected|y1"),
        Rule(BAD_INDICES, "SparseAdd(Grad)?|SparseReshape|SparseSliceGrad|SetSize", features=("bad indices",)),
    ],
    Kind.INGOT_FAILS: [
        Rule("a rank, an axis or a pattern must be known at compile time", message="compile time|only at run time"),
        Rule("Ingot lacks this op for complex numbers", message="complex numbers|type c64"),
        Rule("Ingot lacks this op for this type", "Quantized.*|Requantize|.*ScatterNd.*|SparseAdd", "type"),
        Rule("Ingot lacks this op for this type", "StridedSliceGrad|TensorListConcatV2", features=("string",)),
        Rule("a limit in docs/ops.md", ".*Set(Operation|Size)", "sets of strings"),
        Rule("TensorFlow's kernel ignores this attribute", "DepthwiseConv2dNativeBackprop.*", "'dilations'"),
        Rule("a limit in docs/ops.md", ".*FFT.*", "0 elements|length must be positive"),
        Rule("a limit in docs/ops.md", "Parse.*Example.*", "not a valid example"),
        Rule("a limit in docs/ops.md", "TridiagonalSolve|DecodeProtoV2", "perturb_singular|text messages"),
        Rule(LETS_PASS, message="attribute '.*' cannot be|cannot hold -|must be 1 for the batch|must be positive"),
        Rule(LETS_PASS, message="a size must be from 0|a dense size is -|minimum is above its maximum"),
        Rule(LETS_PASS, message="outside the dense shape|an index is not in|indices into an empty tensor"),
        Rule(LETS_PASS, "TensorList.*", "element size|element shape|must have rank 1"),
        Rule(LETS_PASS, "ResourceScatter.*|RaggedCross|.*StridedSlice(Update|Assign)", "differ|do not broadcast"),
        Rule(LETS_PASS, "(AvgPool|AvgPool3D|BlockLSTM|ScaleAndTranslate)Grad|TensorListConcatV2", "differ"),
        Rule(LETS_PASS, "(Reciprocal|Rsqrt|Sigmoid|Sqrt|Tanh)Grad", "must have one shape"),
        Rule(
            LETS_PASS, "Dilation2DBackprop.*|MaxPool.*|Resize.*Grad", "cannot hold 0|cannot both be|channels and space"
        ),
        Rule(LETS_PASS, "RaggedTensorToTensor|RaggedGather|Unpack", "row splits (cannot|must)|has no output 0"),
        Rule(LETS_PASS, ".*Bincount", "weights for"),
        Rule(LETS_PASS, "Stateless.*", "the counter must have two|is not Philox"),
        Rule(
            LETS_PASS, "AsString|Conv2DBackpropInput|DecodeGif|StaticRegexReplace", "no notation|no el|cut short|lacks"
        ),
    ],
    Kind.TENSORFLOW_FAILS: [
        Rule("Ingot takes a vector of one element for a scalar", message="(must|should) be (a )?scalar|must be rank 0"),
        Rule(
            "Ingot takes empty tensors",
            message="not be empty|at least (1|one)|dimensions must be positive|greater than zero|Found 0",
        ),
        Rule("TensorFlow's CPU kernel lacks this type or attribute", message="Unsupported data type|Invalid seed type"),
        Rule(
            "TensorFlow's CPU kernel lacks this type or attribute", message="only supports|not yet support|Mode string"
        ),
        Rule("TensorFlow reads past an int16 axis", "Arg(Max|Min)", "Expected dimension", ("int16",)),
        Rule(UNCHECKED, "Quantized.*", "must be larger than"),
        Rule(UNCHECKED, "Sparse.*|RaggedCross|CTCLoss", "out of bounds|Invalid SparseTensor|not greater than"),
        Rule(UNCHECKED, "Resource(Sparse)?Apply.*", "is not a (positive|non-negative|non-positive) scalar"),
        Rule(UNCHECKED, "BlockLSTM.*|LSTMBlockCellGrad|FusedBatchNorm.*", r"must be 1(D|-dim)|(wc.|b)\.dim_size"),
        Rule(UNCHECKED, "StridedSliceGrad|TensorListStack", "shape of dy was|a list with -"),
        Rule("TensorFlow's CPU kernel lacks groups", "Conv3DBackpropFilterV2", "same number of channels"),
        Rule("Ingot takes more ranks and broadcasts", "Where|SparseReduce.*|MatrixSolve", "dimensions|or a vector"),
        Rule(
            "a zero on the diagonal gives infinities, as in MatrixTriangularSolve",
            "BandedTriangularSolve",
            "invertible",
        ),
        Rule("Ingot counts a negative axis from the end", "QuantizedConcat", "but got -"),
        Rule(UNCHECKED, "ParseExampleV2|MatrixSolveLs|ResourceScatterDiv", "Expected names|>= 0|not contain 0"),
        Rule(UNCHECKED, "RaggedRange|Lu|.*Solve|MatrixInverse", "limit - start|not invertible", NOT_FINITE),
    ],
}


def explain(difference: Difference) -> str | None:
    return next((rule.reason for rule in RULES[difference.kind] if rule.covers(difference)), None)

// Random numbers. An op with a seed reads the Philox stream that TensorFlow reads. One without draws a key in each call
// and hashes it with each position, so its elements fuse like any formula.
#include <fmt/core.h>

#include <numbers>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr int64_t kPhilox = 1, kAnyAlgorithm = 3;

Expr join_words(const Expr& low, const Expr& high) { return cast(DType::U64, low) | (cast(DType::U64, high) << 32); }

// An integer hash: every bit of the result depends on every bit of the word.
Expr scramble(Expr word) {
  word = (word ^ (word >> 16)) * 0x21f0aaad;
  word = (word ^ (word >> 15)) * 0x735a2d97;
  return word ^ (word >> 15);
}

struct Stream {
  Value* key;      // u64[1]
  Value* counter;  // u64[2]; null for an op without a seed
};

Value* philox_words(Builder& b, const Stream& stream, const Expr& count) {
  return b.call("philox_words", {stream.key, stream.counter}, {{DType::U32, {count}}}, Effect::None)[0];
}

// How far TensorFlow moves a seeded op's counter in a call: `units` times 2^shift blocks of four words.
struct Reservation {
  Expr units;
  int shift = 8;
};

// The state starts as a hash of the seeds and gains an odd step for each unit, which is one call for an op without a
// seed. Any 64 bits are a valid state, so an instance's own seed can be mixed in, and then moves the op along its
// stream.
Stream drawn_stream(OpContext& ctx, int, const Reservation& reservation) {
  // Times the step of runtime/kernels/random.h, this is 1 modulo 2^64.
  constexpr int64_t kInverseStep = -0x0e217c1e66c88cc3;
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  const auto first = node.get<int64_t>("seed", 0), second = node.get<int64_t>("seed2", 0);
  const bool is_seeded = first != 0 || second != 0;
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : is_seeded ? fmt::format("{} {}", first, second) : node.name) {
    hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  }
  const auto start = static_cast<int64_t>(hash);
  const int state = ctx.random_state(Array::from_ints(DType::U64, {1}, {start}));
  if (!is_seeded) return {b.call("random_key", {}, {{DType::U64, {1}}}, Effect::Draws, state)[0], nullptr};

  const auto word = [](int64_t number) { return integer(DType::U64, number); };
  Value* before = b.call("random_skip", {b.scalar(reservation.units)}, {{DType::U64, {}}}, Effect::Draws, state)[0];
  const Expr used = (load(before) - word(start)) * word(kInverseStep);
  const Expr carry = reservation.shift == 0 ? word(0) : used >> (64 - reservation.shift);
  return {b.pack(DType::U64, {word(first)}), b.pack(DType::U64, {used << reservation.shift, word(second) + carry})};
}

Stream seeded_stream(OpContext& ctx, int index, const Reservation& = {}) {
  Builder& b = ctx.builder();
  Value* seed = typed_input(ctx, index, kIntegers);
  require_same_shape(ctx, seed->shape(), {2}, "the seed and a pair");
  const Stream mixer{b.pack(DType::U64, {integer(DType::U64, 0x02461e293ec8f720)}), cast_tensor(b, DType::U64, seed)};
  Value* mix = philox_words(b, mixer, 4);
  const auto pair = [&](int first) { return join_words(load(mix, {first}), load(mix, {first + 1})); };
  return {b.pack(DType::U64, {pair(0)}), b.pack(DType::U64, {zero(DType::U64), pair(2)})};
}

// From the inputs key, counter and alg.
Stream keyed_stream(OpContext& ctx, int index, const Reservation&) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, index, 2, type_set(DType::U64));
  require_same_shape(ctx, given[0]->shape(), {1}, "the key and one number");
  ctx.require(greater_equal(ctx.input_of_rank(index + 1, 1)->size(0), 2), "the counter must have two numbers");
  const Expr algorithm = ctx.input_int(index + 2);
  ctx.require(equal(algorithm, kPhilox) | equal(algorithm, kAnyAlgorithm),
              "algorithm {} is not Philox, the only one on a CPU", {algorithm});
  return {given[0], slice_axis(b, given[1], 0, 0, 2)};
}

// The random numbers for `count` samples of one type.
class Samples {
 public:
  Samples(OpContext& ctx, const Stream& stream, DType dtype, const Expr& count) : key_(stream.key), dtype_(dtype) {
    if (stream.counter == nullptr) return;
    words_ = philox_words(ctx.builder(), stream, require_size(ctx, count * (is_wide() ? 2 : 1), "the number of words"));
  }

  // u64 for a type of eight bytes, else u32.
  Expr bits(const Expr& sample) const {
    return is_wide() ? join_words(word(sample * 2), word(sample * 2 + 1)) : word(sample);
  }

  // A multiple of 2^-precision in [0, 1), as f32 or f64.
  Expr fraction(const Expr& sample, int precision) const {
    const double unit = 1.0 / static_cast<double>(int64_t{1} << precision);
    if (is_wide()) {
      const Expr mantissa = join_words(word(sample * 2 + 1), word(sample * 2) & 0xfffff);
      return cast(DType::F64, cast(DType::I64, mantissa)) * unit;
    }
    // The simplifier knows the range of this form, and so removes dropout that keeps everything.
    const Expr mantissa = words_ ? word(sample) & ((1 << precision) - 1) : word(sample) >> (32 - precision);
    return cast(DType::F32, cast(DType::I32, mantissa)) * unit;
  }

  Expr uniform(const Expr& sample) const {
    const int precision = dtype_ == DType::F16 ? 10 : dtype_ == DType::BF16 ? 7 : full_precision();
    return cast(dtype_, fraction(sample, precision));
  }

  // Box-Muller: each pair of samples is the two sides of one random vector.
  Expr normal(const Expr& sample) const {
    const Expr first = sample / 2 * 2;
    const Expr length = unary(ExprKind::Log, maximum(fraction(first, full_precision()), 1e-7)) * -2;
    const Expr angle = fraction(first + 1, full_precision()) * (2 * std::numbers::pi);
    const Expr side = when(equal(sample % 2, 0), unary(ExprKind::Sin, angle), unary(ExprKind::Cos, angle));
    return cast(dtype_, side * unary(ExprKind::Sqrt, length));
  }

 private:
  bool is_wide() const { return byte_size(dtype_) == 8; }
  int full_precision() const { return is_wide() ? 52 : 23; }

  Expr word(const Expr& position) const {
    if (words_ != nullptr) return load(words_, {position});
    const Expr key = load(key_, {0});
    return scramble(scramble(cast(DType::U32, position) ^ cast(DType::U32, key)) + cast(DType::U32, key >> 32));
  }

  Value* key_;
  Value* words_ = nullptr;
  DType dtype_;
};

// Where the versions of an op get their stream, from inputs that start at `index`.
using StreamSource = Stream (*)(OpContext& ctx, int index, const Reservation& reservation);
using Distribution = Value* (*)(OpContext& ctx, const Stream& stream, const Shape& shape);

DType sample_type(OpContext& ctx, std::string_view attr, DType fallback, TypeSet allowed) {
  const DType dtype = ctx.dtype_attr(attr, fallback);
  if (!(type_set(dtype) & allowed)) ctx.fail(fmt::format("cannot draw samples of type {}", to_string(dtype)));
  return dtype;
}

constexpr TypeSet kWholeWords = type_set(DType::I32, DType::I64) | type_set(DType::U32, DType::U64);

Value* uniform(OpContext& ctx, const Stream& stream, const Shape& shape) {
  const Samples samples(ctx, stream, sample_type(ctx, "dtype", DType::F32, kFloats), product(shape));
  return ctx.builder().compute(shape, [&](const Exprs& i) { return samples.uniform(flatten_index(i, shape)); });
}

Value* normal(OpContext& ctx, const Stream& stream, const Shape& shape) {
  const Samples samples(ctx, stream, sample_type(ctx, "dtype", DType::F32, kFloats), ceil_div(product(shape), 2) * 2);
  return ctx.builder().compute(shape, [&](const Exprs& i) { return samples.normal(flatten_index(i, shape)); });
}

Value* truncated_normal(OpContext& ctx, const Stream& stream, const Shape& shape) {
  Builder& b = ctx.builder();
  const DType dtype = sample_type(ctx, "dtype", DType::F32, kFloats);
  const Type flat{widened(dtype), {require_size(ctx, product(shape), "the number of samples")}};
  Value* counter = stream.counter ? stream.counter : b.constant(Array(DType::U64, {2}));
  Value* samples = b.call("truncated_normal", {stream.key, counter}, {flat}, Effect::None)[0];
  return cast_tensor(b, dtype, b.reshape(samples, shape));
}

Value* full_integers(OpContext& ctx, const Stream& stream, const Shape& shape) {
  const DType dtype = sample_type(ctx, "dtype", DType::U64, kWholeWords);
  const Samples samples(ctx, stream, dtype, product(shape));
  return ctx.builder().compute(shape,
                               [&](const Exprs& i) { return cast(dtype, samples.bits(flatten_index(i, shape))); });
}

Value* bounded_integers(OpContext& ctx, const Stream& stream, const Shape& shape) {
  const int first = ctx.input_count() - 2;
  const Expr low = scalar_input(ctx, first, kWholeWords);
  const Expr high = scalar_input(ctx, first + 1, type_set(low.dtype()));
  ctx.require(less(low, high) | equal(product(shape), 0), "minval is {}, which is not below maxval, {}",
              {cast(DType::I64, low), cast(DType::I64, high)});
  const Samples samples(ctx, stream, low.dtype(), product(shape));
  return ctx.builder().compute(shape, [&](const Exprs& i) {
    const Expr bits = samples.bits(flatten_index(i, shape));
    const Expr start = cast(bits.dtype(), low);
    return cast(low.dtype(), start + bits % (cast(bits.dtype(), high) - start));
  });
}

ImportOp sampling(Distribution distribution, StreamSource source) {
  return [=](OpContext& ctx) {
    ctx.input_of_rank(0, 1);
    const Shape shape = ctx.input_sizes(0);
    ctx.set_output(0, distribution(ctx, source(ctx, 1, {product(shape)}), shape));
  };
}

ImportOp shuffle(StreamSource source) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* tensor = ctx.input(0);
    const Stream stream = source(ctx, 1, {tensor->rank() == 0 ? Expr(0) : (tensor->size(0) + 2) / 4, 0});
    if (tensor->rank() == 0) return ctx.set_output(0, tensor);
    const Shape rows = {tensor->size(0)};
    const Samples samples(ctx, stream, DType::U32, rows[0]);
    Value* words = b.compute(rows, [&](const Exprs& i) { return samples.bits(i[0]); });
    ctx.set_output(0, take_rows(b, tensor, b.call("shuffle_order", {words}, {{DType::I32, rows}}, Effect::None)[0]));
  };
}

// Looks up uniform points in the running totals of each row's odds. Logits that are not finite have no chance.
ImportOp multinomial(StreamSource source) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    ctx.input_of_rank(0, 2);
    Value* logits = typed_input(ctx, 0, kFloats);
    const Shape shape = {logits->size(0), require_size(ctx, ctx.input_int(1), "the number of samples")};
    ctx.require(greater(logits->size(1), 0), "there must be at least one class");
    const Expr never = reducer_identity(Reducer::Max, widened(logits->dtype()));
    Value* finite =
        map_elements(b, logits, [&](const Expr& x) { return select(less(widen(x), -never), widen(x), never); });
    Value* maxima = reduce_axis(b, Reducer::Max, finite, 1);
    Value* odds = b.compute(logits->shape(), [&](const Exprs& i) {
      const Expr odd = unary(ExprKind::Exp, load(finite, i) - load(maxima, {i[0]}));
      return cast(DType::F64, select(equal(load(finite, i), never), zero(odd.dtype()), odd));
    });
    Value* totals = scan(b, odds, 1, zero(DType::F64), [](const Expr& x, const Expr& y) { return x + y; });
    const Samples samples(ctx, source(ctx, 2, {shape[0] * ceil_div(shape[1], 4) * 8}), DType::F64, product(shape));
    Value* points = b.compute(shape, [&](const Exprs& i) {
      return samples.uniform(flatten_index(i, shape)) * load(totals, {i[0], logits->size(1) - 1});
    });
    const DType dtype = sample_type(ctx, "output_dtype", DType::I64, kWholeWords);
    ctx.set_output(0, cast_tensor(b, dtype, search_sorted(b, totals, points, Side::AfterEquals)));
  };
}

void import_key_and_counter(OpContext& ctx) {
  const Stream stream = seeded_stream(ctx, 0);
  ctx.set_outputs({stream.key, stream.counter});
}

Value* philox_algorithm(OpContext& ctx) { return ctx.builder().scalar(integer(DType::I32, kPhilox)); }

}  // namespace

void add_random_ops(OpTable& table) {
  table.begin_family("Random numbers");
  const OpNotes own{.limits = "With a seed, the numbers are those of TensorFlow on one thread."};
  table.add({"RandomUniform"}, sampling(uniform, drawn_stream), own);
  table.add({"RandomUniformInt"}, sampling(bounded_integers, drawn_stream), own);
  table.add({"RandomStandardNormal"}, sampling(normal, drawn_stream), own);
  table.add({"TruncatedNormal"}, sampling(truncated_normal, drawn_stream), own);
  table.add({"RandomShuffle"}, shuffle(drawn_stream), own);
  table.add({"Multinomial"}, multinomial(drawn_stream), own);

  const auto add_stateless = [&](const std::string& name, Distribution distribution) {
    table.add({name}, sampling(distribution, seeded_stream));
    table.add({name + "V2"}, sampling(distribution, keyed_stream));
  };
  add_stateless("StatelessRandomUniform", uniform);
  add_stateless("StatelessRandomUniformInt", bounded_integers);
  add_stateless("StatelessRandomUniformFullInt", full_integers);
  add_stateless("StatelessRandomNormal", normal);
  add_stateless("StatelessTruncatedNormal", truncated_normal);
  table.add({"StatelessShuffle"}, shuffle(keyed_stream));
  table.add({"StatelessMultinomial"}, multinomial(seeded_stream),
            {.limits = "The numbers are those of TensorFlow on one thread."});
  table.add({"StatelessRandomGetKeyCounter"}, import_key_and_counter, {.outputs = {"key", "counter"}});
  table.add({"StatelessRandomGetAlg"}, [](OpContext& ctx) { ctx.set_output(0, philox_algorithm(ctx)); });
  table.add({"StatelessRandomGetKeyCounterAlg"},
            [](OpContext& ctx) {
              import_key_and_counter(ctx);
              ctx.set_output(2, philox_algorithm(ctx));
            },
            {.outputs = {"key", "counter", "alg"}});
}

}  // namespace ingot::tf

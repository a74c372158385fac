// Against loops in double precision, on buffers of exactly the right size, so that the sanitizers
// see any access beyond them. tests/model holds the same kernels to the tensor formulas.
#include "model/fast/kernels/kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/instruction_sets.h"

namespace intibah::kernels {
namespace {

struct Matrix {
  Matrix(int64_t rows, int64_t columns) : columns(columns), numbers(rows * columns) {
    static std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat.
    for (float& number : numbers) number = std::normal_distribution<float>()(random);
  }
  Output out() { return {numbers.data(), columns}; }
  Input in() const { return {numbers.data(), columns}; }
  float* data() { return numbers.data(); }
  double operator()(int64_t i, int64_t j) const { return numbers[i * columns + j]; }

  int64_t columns;
  std::vector<float> numbers;
};

double dot(Input a, int64_t i, Input b, int64_t j, int64_t depth) {
  double sum = 0;
  for (int64_t k = 0; k < depth; ++k) sum += 1.0 * *a.from(i, k).data * *b.from(j, k).data;
  return sum;
}

// To the nearest bfloat16, which has 8 binary digits.
float rounded(float x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return static_cast<float>(std::ldexp(std::round(256 * fraction), exponent - 8));
}

void check_product(MatmulShape shape, int layout, Precision precision) {
  const auto [rows, columns, depth] = shape;
  const bool turn_a = (layout & 1) != 0, turn_b = (layout & 2) != 0, add = (layout & 4) != 0;
  const Matrix a(turn_a ? depth : rows, turn_a ? rows : depth), before(rows, columns);
  const Matrix b(turn_b ? columns : depth, turn_b ? depth : columns);
  const Input left = turn_a ? a.in().transposed() : a.in(),
              right = turn_b ? b.in().transposed() : b.in();
  Matrix c = before;
  matmul(shape, left, right, c.out(), add ? Write::add : Write::assign, precision);
  const int64_t paired = precision == Precision::bfloat16 ? depth / 2 * 2 : 0;
  for (int64_t n = 0; n < rows * columns; ++n) {
    const int64_t i = n / columns, j = n % columns;
    double sum = add ? before(i, j) : 0, left_squares = 0, right_squares = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const float x = *left.from(i, k).data, y = *right.from(k, j).data;
      sum += k < paired ? 1.0 * rounded(x) * rounded(y) : 1.0 * x * y;
      left_squares += x * x;
      right_squares += y * y;
    }
    // int16 keeps four digits of the two vectors' lengths.
    const double lengths =
        precision == Precision::int16 ? std::sqrt(left_squares * right_squares) : 0;
    ASSERT_NEAR(c(i, j), sum, 1e-4 * (1 + lengths))
        << rows << " × " << columns << " × " << depth << ", layout " << layout << ", "
        << name_of(precision);
  }
}

TEST(Matmul, IsRightForEveryLayoutAndPrecisionAndAtEveryEdge) {
  on_each_instruction_set([] {
    for (const MatmulShape shape : std::vector<MatmulShape>{{1, 1, 1},
                                                            {1, 37, 70},
                                                            {8, 48, 3},
                                                            {7, 17, 129},
                                                            {50, 67, 5},
                                                            {13, 515, 9},
                                                            {3, 1, 2},
                                                            {2, 5, 262},
                                                            {7, 5, 771},
                                                            {99, 70, 6}}) {
      for (int layout = 0; layout < 8; ++layout) {
        for (const Precision precision :
             {Precision::float32, Precision::bfloat16, Precision::int16})
          check_product(shape, layout, precision);
      }
    }
  });
}

// Each row is multiplied by every row. One with itself gives the largest sum that there can be.
TEST(Matmul, InInt16NeitherOverflowsNorHidesANumberThatIsNotFinite) {
  constexpr int64_t kDepth = 384, kFinite = 8, kRows = kFinite + 2;
  Matrix a(kRows, kDepth), turned(kDepth, kRows), c(kRows, kRows);
  const auto row = [&](int64_t i) { return std::span(a.out().row(i), kDepth); };
  std::ranges::fill(row(0), 0);
  std::ranges::fill(row(1), -3);
  std::ranges::fill(row(2), 0);
  row(2)[5] = -1e15F;
  row(3)[kDepth - 1] = 1e4F;
  for (float& gradient : row(4)) gradient *= 1e-14F;
  std::ranges::fill(row(5), 1e-19F);  // Its squares are too small for a float.
  std::ranges::fill(row(6), 1e-30F);
  row(kFinite)[7] = INFINITY;
  row(kFinite + 1)[300] = NAN;
  for (int64_t n = 0; n < kRows * kDepth; ++n)
    turned.out().row(n % kDepth)[n / kDepth] = a.numbers[n];
  const auto length = [&](int64_t i) {
    return std::sqrt(dot(a.in(), i, a.in(), i, kDepth)) + 3e-18;
  };
  on_each_instruction_set([&] {
    for (const Input rows : {a.in(), turned.in().transposed()}) {
      matmul({kRows, kRows, kDepth}, rows, rows.transposed(), c.out(), Write::assign,
             Precision::int16);
      EXPECT_EQ(c(0, 2), 0);
      for (int64_t n = 0; n < kRows * kRows; ++n) {
        const int64_t i = n / kRows, j = n % kRows;
        ASSERT_EQ(std::isfinite(c(i, j)), i < kFinite && j < kFinite) << i << ", " << j;
        if (!std::isfinite(c(i, j))) continue;
        // Rounding moves each of the two vectors by at most √384 / 2 in 32,700.
        EXPECT_NEAR(c(i, j), dot(a.in(), i, a.in(), j, kDepth), 6.1e-4 * length(i) * length(j))
            << i << ", " << j;
      }
    }
  });
}

TEST(AttentionKernel, MatchesTheFormulaWithAPastAndAWindow) {
  on_each_instruction_set([] {
    for (const Head head : std::vector<Head>{
             {1, 0, 1, 99}, {1, 70, 8, 999}, {65, 0, 7, 999}, {33, 50, 18, 20}, {130, 0, 5, 1}}) {
      const int64_t keys = head.past + head.queries, size = head.size;
      const Matrix q(head.queries, size), k(keys, size), v(keys, size), dout(head.queries, size);
      Matrix out(head.queries, size), statistics(head.queries, 2), dq = out, dk = k, dv = v;
      attend(head, q.in(), k.in(), v.in(), out.out(), statistics.out());
      attend_backward(head, q.in(), k.in(), v.in(), out.in(), statistics.in(), dout.in(), dq.out(),
                      dk.out(), dv.out());
      std::vector<double> expected_dv(keys);
      for (int64_t i = 0; i < head.queries; ++i) {
        std::vector<double> weights(keys);
        for (int64_t j = std::max<int64_t>(0, head.past + i - head.window + 1); j <= head.past + i;
             ++j) {
          weights[j] = std::exp(dot(q.in(), i, k.in(), j, size) / std::sqrt(size));
        }
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        double mixed = 0;
        for (int64_t j = 0; j < keys; ++j) {
          mixed += weights[j] / total * v(j, size - 1);
          expected_dv[j] += weights[j] / total * dout(i, size - 1);
        }
        ASSERT_NEAR(out(i, size - 1), mixed, 1e-5);
      }
      for (int64_t j = 0; j < keys; ++j) ASSERT_NEAR(dv(j, size - 1), expected_dv[j], 1e-5);
    }
  });
}

TEST(LayerKernels, KeepTheirPropertiesAtWidthsAroundAVector) {
  on_each_instruction_set([] {
    for (const int64_t width : {2, 14, 16, 18, 34}) {
      const Rows rows{3, width};
      Matrix x(3, width), gain(1, width), out = x, dx = x, gate_up(3, 2 * width),
                                          dgate_up = gate_up;
      Matrix dgain = gain, cos_sin = x;
      std::ranges::fill(gain.numbers, 1);
      rms_norm(rows, x.in(), gain.data(), out.out());
      EXPECT_NEAR(dot(out.in(), 2, out.in(), 2, width) / width, 1, 1e-3);
      rms_norm_backward(rows, x.in(), gain.data(), cos_sin.in(), dx.out(), dgain.data());
      EXPECT_NEAR(dot(dx.in(), 2, x.in(), 2, width), 0, 1e-3)
          << "a change of scale changes nothing";

      const int64_t last = width - 1, half = width / 2;
      copy_rows(rows, x.in(), out.out());
      rotate(rows, cos_sin.in(), 1, out.out());
      EXPECT_NEAR(out(2, last),
                  x(2, half - 1) * cos_sin(2, last) + x(2, last) * cos_sin(2, half - 1), 1e-5);

      swiglu(rows, gate_up.in(), out.out());
      swiglu_backward(rows, gate_up.in(), x.in(), dgate_up.out());
      const double silu = gate_up(2, last) / (1 + std::exp(-gate_up(2, last)));
      EXPECT_NEAR(out(2, last), silu * gate_up(2, width + last), 1e-5);
      EXPECT_NEAR(dgate_up(2, width + last), silu * x(2, last), 1e-5);

      const std::vector<int64_t> targets{0, 1, last};
      Matrix losses(3, 1);
      cross_entropy(rows, x.out(), nullptr, targets.data(), 1, losses.data());
      EXPECT_NEAR(x(2, last) + 1, std::exp(-losses(2, 0)), 1e-5);
      EXPECT_NEAR(dot(x.in(), 2, gain.in(), 0, width), 0, 1e-5);
    }
  });
}

TEST(LogitKernels, SumAllLogitsAndBoundEachFromAboveAndClosely) {
  on_each_instruction_set([] {
    constexpr int64_t kPieces = 8801, kWidth = 21;
    Matrix x(2, kWidth), matrix(kPieces, kWidth), scales(1, kPieces), bounds(1, kPieces);
    std::vector<double> logs(2);
    log_sum_exp({2, kPieces, kWidth}, x.in(), matrix.in(), nullptr, logs.data());
    std::vector<int8_t> rounded(kPieces * kWidth + 32, 127);
    round_to_int8({kPieces, kWidth}, matrix.in(), rounded.data(), scales.data());
    bound_logits({kPieces, kWidth}, x.in().row(1), rounded.data(), scales.data(), bounds.data());
    double total = 0;
    for (int64_t piece = 0; piece < kPieces; ++piece) {
      const double logit = dot(x.in(), 1, matrix.in(), piece, kWidth);
      total += std::exp(logit);
      ASSERT_GE(bounds(0, piece), logit);
      ASSERT_LT(bounds(0, piece), logit + 0.7);
    }
    EXPECT_NEAR(logs[1], std::log(total), 2e-5);
  });
}

TEST(UpdateKernels, MuonEvensOutItsDirection) {
  on_each_instruction_set([] {
    for (const bool wide : {true, false}) {
      const int64_t rows = wide ? 67 : 201, columns = wide ? 201 : 67;
      Matrix gradient(rows, columns), momentum(rows, columns), direction(rows, columns);
      muon_direction(rows, columns, 0.9F, gradient.data(), momentum.data(), direction.data(),
                     wide ? Precision::float32 : Precision::bfloat16);
      const Input side = wide ? direction.in() : direction.in().transposed();
      EXPECT_NEAR(dot(side, 66, side, 66, 201), 0.9, 0.45);
      EXPECT_NEAR(dot(side, 66, side, 1, 201), 0, 0.15);
    }
  });
}

}  // namespace
}  // namespace intibah::kernels

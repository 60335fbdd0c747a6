// What happens to a finished sum: bias, epilogue, rounding, and the way out to memory.
#pragma once
#include "../include/settings.cuh"

// Packed by launches.py.
struct Output {
  Element* c;
  long long row_stride, col_stride;
  const Bias* bias;
  long long bias_stride;
  float* partials;                 // split-K's sums, for reduce_splits.cu to finish
  long long first_row, first_col;  // where this launch's part of C starts, for the epilogue
  int M, N;
};

__device__ float relu(float x) {
  return x < 0 ? 0 : x;
}

// The tanh form, as in cuBLASLt. The hardware's tanh is one instruction.
__device__ float gelu(float x) {
  float t, inner = x * (0.7978845608f + 0.0356774081f * x * x);
  asm("tanh.approx.f32 %0, %1;" : "=f"(t) : "f"(inner));
  return 0.5f * x * t + 0.5f * x;
}

__device__ float epilogue(float x, [[maybe_unused]] Index row, [[maybe_unused]] Index col) {
#if HAS_EPILOGUE
  return (
#include "epilogue"  // the caller's expression; as a file, it gets its own error messages
  );
#else
  return x;
#endif
}

__device__ float bias_at(const Output& out, int col) {
  return HAS_BIAS && col < out.N ? float(out.bias[col * out.bias_stride]) : 0;
}

// Applies the epilogue to C[row, col] and its right or LOWER neighbour, and rounds both into one
// register. The expression never sees a ragged tile's padding, so it may use `row` and `col`
// freely.
template <bool LOWER = false>
__device__ unsigned finish_pair(const Output& out, float x, float y, int row, int col) {
  x = epilogue(x, out.first_row + min(row, out.M - 1), out.first_col + min(col, out.N - 1));
  y = epilogue(y, out.first_row + min(row + LOWER, out.M - 1),
               out.first_col + min(col + !LOWER, out.N - 1));
#if BFLOAT16
  __nv_bfloat162 pair = __floats2bfloat162_rn(x, y);
#else
  half2 pair = __floats2half2_rn(x, y);
#endif
  return reinterpret_cast<unsigned&>(pair);
}

__device__ void store_element(const Output& out, Element value, int row, int col) {
  if (row < out.M && col < out.N) out.c[row * out.row_stride + col * out.col_stride] = value;
}

// Finishes and stores two sums straight from registers. `col` is even.
__device__ void store_pair(const Output& out, float x, float y, int row, int col) {
  if (row >= out.M || col >= out.N) return;
  if (HAS_BIAS) x += bias_at(out, col), y += bias_at(out, col + 1);
  unsigned pair = finish_pair(out, x, y, row, col);
  if (ALIGNED_C && col + 1 < out.N) {
    *reinterpret_cast<unsigned*>(out.c + row * out.row_stride + col) = pair;
  } else {
    store_element(out, reinterpret_cast<Element*>(&pair)[0], row, col);
    store_element(out, reinterpret_cast<Element*>(&pair)[1], row, col + 1);
  }
}

__device__ void operator+=(float4& a, float4 b) {
  a = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

// A row of partial sums is padded to whole quads, and a split to whole cache lines, as in plan.py.
__device__ int quads_per_row(const Output& out) {
  return (out.N + 3) / 4;
}

__device__ long long quads_per_split(const Output& out) {
  return ((long long)out.M * quads_per_row(out) + 7) & -8;
}

template <typename Floats>
__device__ Floats& partial_sums(const Output& out, int split, int row, int col) {
  long long first_quad = split * quads_per_split(out) + (long long)row * quads_per_row(out);
  return reinterpret_cast<Floats&>(out.partials[4 * first_quad + col]);
}

// Finishes and stores four sums of a row. `col` is a multiple of four.
__device__ void store_quad(const Output& out, float4 sums, int row, int col) {
  if (HAS_BIAS) {
    sums.x += bias_at(out, col), sums.y += bias_at(out, col + 1);
    sums.z += bias_at(out, col + 2), sums.w += bias_at(out, col + 3);
  }
  uint2 quad = {finish_pair(out, sums.x, sums.y, row, col),
                finish_pair(out, sums.z, sums.w, row, col + 2)};
  if constexpr (ALIGNED_C) {
    *reinterpret_cast<uint2*>(out.c + row * out.row_stride + col) = quad;
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      store_element(out, reinterpret_cast<Element*>(&quad)[i], row, col + i);
  }
}

// Stores a warp's 16 x 8 block of sums, four to a lane, as mma.sync leaves them.
__device__ void store_fragment(const Output& out, const float* sums, int split, int row, int col) {
  int lane = threadIdx.x % 32;
  row += lane / 4, col += lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 4; i += 2, row += 8) {
    if (!SPLIT_K) {
      store_pair(out, sums[i], sums[i + 1], row, col);
    } else if (row < out.M && col / 4 < quads_per_row(out)) {
      partial_sums<float2>(out, split, row, col) = {sums[i], sums[i + 1]};
    }
  }
}

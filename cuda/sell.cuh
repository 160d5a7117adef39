// What the products with a SELL-32 matrix share: the types of its values and of the vectors.
#pragma once
#include "device.cuh"
#include <cuda_fp16.h>

// A sum of products with widened halves must be multiplied by this.
constexpr float HALF_UNIT = 1.0F / (1 << HALF_SHIFT);

template <typename Real, typename Value> __device__ Real Widen(Value value)
{
  if constexpr (sizeof(Value) == sizeof(Half)) return __half2float(__ushort_as_half(value));
  else return value;
}

// Calls f with a value of the matrix's type and one of the vectors'.
template <typename F> void WithTypes(const SellSpMVArgs &k, F f)
{
  if (k.m.precision == FP64) f(0.0, 0.0);
  else if (k.precision == FP64) k.m.is_half ? f(Half(), 0.0) : f(0.0F, 0.0);
  else k.m.is_half ? f(Half(), 0.0F) : f(0.0F, 0.0F);
}

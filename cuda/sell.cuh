// What the products with a SELL-32 matrix share.
#pragma once
#include "device.cuh"
#include <cuda_fp16.h>

#if __CUDA_ARCH__ == 750
constexpr int RESIDENT_THREADS = 1024;
#elif __CUDA_ARCH__ == 800 || (__CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1100)
constexpr int RESIDENT_THREADS = 2048;
#else
constexpr int RESIDENT_THREADS = 1536;
#endif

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

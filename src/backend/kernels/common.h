/* What every kernel header shares. These headers are compiled both as C and as CUDA C++. */
#pragma once
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static __host__ __device__ __forceinline__
#define SIMD
#else
#define INLINE static inline __attribute__((always_inline, unused))
#define SIMD _Pragma("omp simd")
#endif

/* A summing kernel gives SUMS results. An executor keeps those of so many kernels, for one reduction. */
enum { SUMS = 4, SUM_SLOTS = 288 };

/* A number that the host knows, or else that an earlier kernel has left on the device. */
typedef struct {
  double value;
  const double *at;
} Scalar;

INLINE double ValueOf(Scalar s) { return s.at ? *s.at : s.value; }

/* The columns of a batch; see batch.h. */
enum { BATCH = 8 };

typedef enum { FP32, FP64 } Precision;

INLINE int PrecisionBytes(Precision precision) { return precision == FP64 ? sizeof(double) : sizeof(float); }

/* One part's rows of a sparse matrix. A row's columns are distinct, and in no particular order. The first `owned`
   columns belong to this part, the others are ghosts: copies of what other parts own. */
typedef struct {
  int rows, owned, columns, nnz;
  int *rowptr, *colidx;
  double *values;
} Csr;

/* The position of entry (row, column), or -1 if there is none. */
INLINE int FindEntry(const Csr *a, int row, int column)
{
  for (int e = a->rowptr[row]; e < a->rowptr[row + 1]; e++)
    if (a->colidx[e] == column) return e;
  return -1;
}

INLINE double EntryAt(const Csr *a, int row, int column)
{
  const int e = FindEntry(a, row, column);
  return e < 0 ? 0 : a->values[e];
}

/* *at = the larger of the two, whatever other items do to it meanwhile. */
INLINE void RaiseAtomically(int *at, int value)
{
#ifdef __CUDA_ARCH__
  atomicMax(at, value);
#else
  int seen = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(at, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

INLINE double Load(const void *array, int64_t i, Precision precision)
{
  return precision == FP64 ? ((const double *)array)[i] : (double)((const float *)array)[i];
}

INLINE void Store(void *array, int64_t i, Precision precision, double value)
{
  if (precision == FP64) ((double *)array)[i] = value;
  else ((float *)array)[i] = (float)value;
}

/* Returns x or 0. The CPU's version has no branch, since that could not be predicted. */
INLINE double OnlyIf(bool wanted, double x)
{
#ifdef __CUDA_ARCH__
  return wanted ? x : 0;
#else
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits &= -(uint64_t)wanted;
  memcpy(&x, &bits, sizeof x);
  return x;
#endif
}

/* Prefetches on the host, a few thousand bytes ahead of a stream. By themselves, server cores keep too few lines of one
   stream in flight when there is work to do on each. */
static inline void Prefetch(const void *stream, size_t bytes)
{
  enum { AHEAD = 2048, LINE = 64 };
  for (size_t at = 0; at < bytes; at += LINE) __builtin_prefetch((const char *)stream + AHEAD + at, 0, 2);
}

/* A one-to-one scramble of 64 bits, after SplitMix64. */
INLINE uint64_t Mix(uint64_t index)
{
  uint64_t z = (index + 1) * 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z;
}

/* Scrambles the bits of a global index. It stands in for random numbers, so that runs and partitions agree. */
INLINE uint32_t Scramble(int64_t index) { return (uint32_t)(Mix((uint64_t)index) >> 32); }

/* The same as a real number in [-1, 1). */
INLINE double Noise(int64_t index) { return Scramble(index) / 2147483648.0 - 1; }

/* A one-to-one scramble of the low 40 bits of a global index: a random priority with no ties. */
INLINE uint64_t Priority(int64_t index)
{
  const uint64_t bits = ((uint64_t)1 << 40) - 1;
  uint64_t z = ((uint64_t)index * 0x9E3779B97FU + 0x5851F42D4CU) & bits;
  z = ((z ^ (z >> 19)) * 0xBF58476D1DU) & bits;
  z = ((z ^ (z >> 21)) * 0x94D049BB13U) & bits;
  return z ^ (z >> 20);
}

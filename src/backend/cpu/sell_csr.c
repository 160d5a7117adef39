/* The CPU's loops around the lane kernels, with shortcuts for common slices that give the same bits. */
#include "cpu.h"

/* A row with an entry in every step is copied straight. */
static void MoveSlice(const MoveEntriesArgs *arguments, int slice)
{
  const MoveEntriesArgs k = *arguments;
  const int64_t first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step;
  uint32_t full = k.to_rows ? 0 : UINT32_MAX;
  for (int64_t step = 0; step < steps; step++) full &= k.present[first_step + step];
  for (int lane = 0; lane < SLICE; lane++) {
    const int row = slice * SLICE + lane;
    if (!(full >> lane & 1) || row >= k.a.rows || k.a.rowptr[row + 1] - k.a.rowptr[row] < steps) {
      MoveEntries(&k, row, OneLane());
      continue;
    }
    const SellRow r = SellRowAt(&k.m, row);
    const double *from = k.a.values + k.a.rowptr[row];
    for (int step = 0; step < r.steps; step++) ((double *)k.m.value)[PlaceOfStep(&r, step)] = from[step];
  }
}

void CpuMoveEntries(Executor *executor, int n, const void *arguments)
{
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(n, CHUNK))) schedule(static)
  for (int slice = 0; slice < n / SLICE; slice++) MoveSlice(arguments, slice);
}

/* In a DIA slice the columns of one step are consecutive, so the loop over the lanes vectorizes. */
VECTORIZED static void ScaleSlice(const ScaleSlicesArgs *arguments, int slice)
{
  const ScaleSlicesArgs k = *arguments;
  const int first = slice * SLICE;
  if (!IsDia(&k.from, slice) || k.from.block > 1 || k.from.rows - first < SLICE || k.to.precision != FP32 ||
      !k.scales.right || k.scales.invert_right) {
    for (int lane = 0; lane < SLICE; lane++) ScaleSlices(&k, first + lane);
    return;
  }
  const SellRow r = SellRowAt(&k.from, first);
  double left[SLICE];
  for (int lane = 0; lane < SLICE; lane++) left[lane] = LeftScale(&k.scales, first + lane);
  for (int step = 0; step < r.steps; step++) {
    const double *from = (const double *)k.from.value + PlaceOfStep(&r, step);
    const double *right = k.scales.right + ColumnOfStep(&r, step);
    float *to = (float *)k.to.value + PlaceOfStep(&r, step);
#pragma omp simd
    for (int lane = 0; lane < SLICE; lane++)
      to[lane] = (float)OnlyIf(from[lane] != 0, left[lane] * from[lane] * fabs(right[lane]));
  }
}

void CpuScaleSlices(Executor *executor, int n, const void *arguments)
{
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(n, CHUNK))) schedule(static)
  for (int slice = 0; slice < n / SLICE; slice++) ScaleSlice(arguments, slice);
}

/* The table of kernels. Kernel K takes a struct KArgs.

   A row kernel is the function K(arguments, i), and a summing kernel the function K(arguments, i, sum), which adds to
   sum[0..SUMS). Both executors compile those from kernels/ and supply only the loop. Each executor has its own code
   for a tuned kernel. No kernel's result depends on the number of threads or on their timing. */
#pragma once
#include "kernels/aggregation.h"
#include "kernels/border.h"
#include "kernels/classical.h"
#include "kernels/csr.h"
#include "kernels/level.h"
#include "kernels/sliced.h"
#include "kernels/vector.h"

/* clang-format off */
#define ROW_KERNELS(X) \
  X(Combine) X(Randomize) X(Rescale) X(Pack) X(Unpack) \
  X(InvertDiagonal) X(MarkGhosts) X(ListMarked) X(RenumberColumns) X(MarkForeign) X(LocalizeColumns) \
  X(MergedLength) X(MergeRows) X(PickedLength) X(PickRows) \
  X(SliceWidth) X(BorderLength) X(BorderRows) X(BorderFill) X(BorderProduct) \
  X(CoarseMagnitude) X(SmootherScale) X(DenseSolve) \
  X(RowThreshold) X(MarkStrong) X(SelectCoarse) X(CoarseFlag) X(CoarseNumber) X(DirectLength) X(DirectWeights) \
  X(ChooseLargest) X(TruncateWeights) \
  X(NodeGraph) X(SpreadKey) X(RootFlag) X(JoinAggregate) X(TentativeLength) X(TentativeRows) X(Orthonormalize) \
  X(SmoothTentative) X(ComponentModes)

#define SUMMING_KERNELS(X) \
  X(Dots) X(ScaledNorms) X(Advance) X(ScaleOut) X(StreamRead) X(BorderProductDot) \
  X(InspectRows) X(SettleFine) X(CountStaleRows) X(SettleRoots) X(CountStaleNodes)

#define TUNED_KERNELS(X) \
  X(Scan) X(Transpose) X(ProductLength) X(ProductRows) X(SliceShape) X(SliceFill) X(SlicedProduct)

#define ALL_KERNELS(X) ROW_KERNELS(X) SUMMING_KERNELS(X) TUNED_KERNELS(X)

#define KERNEL_ID(name) KERNEL_##name,
typedef enum { ALL_KERNELS(KERNEL_ID) KERNEL_COUNT } KernelId;
/* clang-format on */

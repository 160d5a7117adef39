/* The table of kernels. Kernel K takes a struct KArgs.

   A row kernel is the function K(arguments, i), and a group kernel the function K(arguments, i, group); the first of
   its arguments is the matrix whose rows it walks. The summing kind of each also takes sum[SUMS], and adds to it. Both
   executors compile those from kernels/ and supply only the loop. Each executor has its own code for a tuned kernel. No
   kernel's result depends on the number of threads or on their timing. */
#pragma once
#include "kernels/aggregation.h"
#include "kernels/border.h"
#include "kernels/classical.h"
#include "kernels/csr.h"
#include "kernels/level.h"
#include "kernels/renumber.h"
#include "kernels/roots.h"
#include "kernels/sliced.h"
#include "kernels/smoother.h"
#include "kernels/vector.h"

/* clang-format off */
#define ROW_KERNELS(X) \
  X(Combine) X(Randomize) X(SquareRoots) X(Rescale) X(Pack) X(Unpack) X(Relax) \
  X(MarkGhosts) X(ListMarked) X(RenumberColumns) X(MarkForeign) X(LocalizeColumns) \
  X(MergedLength) X(MergeRows) X(PickedLength) \
  X(SpreadLabel) X(ListLabels) X(InvertOrder) X(RenumberOwned) \
  X(SliceWidth) X(BorderLength) X(BorderRows) X(BorderFill) \
  X(CoarseNumber) X(RootsToCoarse) X(CountCoarse) \
  X(NodeStarts) X(SpreadKey) X(RootFlag) X(JoinAggregate) X(TentativeLength) X(TentativeRows) X(ComponentModes)

#define SUMMING_KERNELS(X) \
  X(Dots) X(ScaledNorms) X(Advance) X(ScaleOut) X(StreamRead) X(CountScattered) X(SettleRoots) X(CountStaleNodes) \
  X(NodeWeights) X(ColourNodes)

#define GROUP_KERNELS(X) \
  X(PickRows) X(BorderProduct) X(InvertDiagonal) X(CoarseMagnitude) X(SmootherScale) X(DenseSolve) \
  X(RowThreshold) X(SelectCoarse) X(CoarseFlag) X(DirectLength) X(DirectWeights) X(ExtendWeights) \
  X(MarkStrongNodes) X(ListStrongNodes) X(Orthonormalize) X(SmoothTentative) X(ListedResidual)

#define SUMMING_GROUP_KERNELS(X) X(BorderProductDot) X(InspectRows) X(MarkStrong) X(SettleFine) X(CountStaleRows)

#define TUNED_KERNELS(X) \
  X(Scan) X(Transpose) X(ProductLength) X(ProductRows) X(ProductLargest) X(SliceShape) X(SliceFill) X(SlicedProduct)

#define SHARED_KERNELS(X) ROW_KERNELS(X) SUMMING_KERNELS(X) GROUP_KERNELS(X) SUMMING_GROUP_KERNELS(X)
#define ALL_KERNELS(X) SHARED_KERNELS(X) TUNED_KERNELS(X)

#define KERNEL_ID(name) KERNEL_##name,
typedef enum { ALL_KERNELS(KERNEL_ID) KERNEL_COUNT } KernelId;
/* clang-format on */

/* The table of kernels. Kernel K takes a struct KArgs.

   A row kernel is the function K(arguments, i), and a group kernel the function K(arguments, i, group); the first of
   its arguments is the matrix whose rows it walks. The summing kind of each also takes sum[SUMS], and adds to it. Both
   executors compile those from kernels/ and supply only the loop. Each executor has its own code for a tuned kernel. No
   kernel's result depends on the number of threads or on their timing. Those of a solve are guarded: see redundant.h.
 */
#pragma once
#include "backend/kernels/amg/aggregation.h"
#include "backend/kernels/batch.h"
#include "backend/kernels/checksum.h"
#include "backend/kernels/hash.h"
#include "backend/kernels/offdiag.h"
#include "backend/kernels/amg/classical.h"
#include "backend/kernels/amg/equilibration.h"
#include "backend/kernels/csr.h"
#include "backend/kernels/amg/dense.h"
#include "backend/kernels/amg/edges.h"
#include "backend/kernels/amg/fsai.h"
#include "backend/kernels/amg/interpolation.h"
#include "backend/kernels/amg/level.h"
#include "backend/kernels/amg/null_modes.h"
#include "backend/kernels/reorder.h"
#include "backend/kernels/amg/mis2.h"
#include "backend/kernels/sell.h"
#include "backend/kernels/amg/smoother.h"
#include "backend/kernels/amg/spai.h"
#include "backend/kernels/amg/advection.h"
#include "backend/kernels/sell_csr.h"
#include "backend/kernels/vector.h"

/* clang-format off */
#define GUARDED_ROW_KERNELS(X) X(AXPBY) X(Rescale) X(Pack) X(Unpack) X(Relax) X(MultiAXPY)
#define GUARDED_SUMMING_KERNELS(X) X(Dots) X(ScaledNorms) X(CGUpdate) X(MultiDot) X(ScaleOut)
#define GUARDED_GROUP_KERNELS(X) X(OffDiagProduct) X(DenseSolve) X(ListedResidual)
#define GUARDED_SUMMING_GROUP_KERNELS(X) X(OffDiagProductDot)

#define ROW_KERNELS(X) \
  GUARDED_ROW_KERNELS(X) X(Randomize) X(SquareRoots) X(AbftWeights) X(Flip) X(DeriveScalars) \
  X(MarkGhosts) X(ListMarked) X(RenumberColumns) X(MarkForeign) X(LocalizeColumns) \
  X(GlobalColumns) X(HashIndices) X(FindTwins) X(NumberTwins) X(AppendLengths) X(PickedLength) X(ShiftIndices) \
  X(SpreadLabel) X(ListLabels) X(InvertOrder) X(RenumberOwned) \
  X(SliceWidth) X(OffDiagRows) \
  X(MoveOffDiagEntries) X(ScaleOffDiag) X(InvertDiagonal) X(MarkNullRows) X(CompensatedResidual) \
  X(CoarseNumber) X(RootsToCoarse) X(CountCoarse) \
  X(FactorNodes) X(SpreadKey) X(RootFlag) X(JoinAggregate) X(TentativeLength) X(TentativeRows) X(ComponentModes) \
  X(ComponentFactors) X(InverseDiagonal) X(DivideModes) X(SpreadSign) X(ExpandedLength) X(ConstrainRows) \
  X(ScalePanel) X(EliminatePanel) X(NumberFunctions) X(CoarseFunction) X(SpaiRows) \
  X(Interleave)

/* A row kernel and a group kernel whose item is a lane of a slice. The CPU's loops around them have short cuts. */
#define LANE_KERNELS(X) X(ScaleSlices) X(MoveEntries)

#define SUMMING_KERNELS(X) \
  GUARDED_SUMMING_KERNELS(X) X(AbftSums) X(StreamRead) X(CountScattered) X(SettleRoots) \
  X(CountStaleNodes) X(CountBeyond) X(InvertNodeBlocks) X(ColourNodes) \
  X(UncancelledRows) X(EmptyRowLoad) X(NullSpaceLoad) X(DenseResult) X(MeasureAdvection) X(MeasureNodes) \
  X(HalveSlices)

#define GROUP_KERNELS(X) \
  GUARDED_GROUP_KERNELS(X) X(PickRows) X(AppendRows) X(ScaledDifference) X(CoarseMagnitude) \
  X(OffDiagLength) X(OffDiagFill) X(InvertLoneRows) X(ScaleEntries) X(SmoothGuess) \
  X(DropLongEdges) X(SelectCoarse) X(CoarseFlag) X(DirectLength) X(DirectWeights) X(ExtendWeights) \
  X(NodeDegree) X(NodeEdges) X(NodeThreshold) X(Orthonormalize) \
  X(ExpandNodes) X(MaskedProduct) X(ModeProducts) X(LowerEnergy) X(KeepOwnFunction) X(SpaiLength) \
  X(FsaiLength) X(FsaiColumns) X(FsaiRows) X(SpreadOverRow) X(DenseFill) X(InvertPivot) X(BatchCsrProduct)

#define SUMMING_GROUP_KERNELS(X) \
  GUARDED_SUMMING_GROUP_KERNELS(X) X(InspectRows) X(SmootherScale) X(CountLoneColumns) \
  X(MeasureSkew) X(CoupleComponents) X(ProfileRows) X(HashBlocks) \
  X(RowThreshold) X(MarkStrong) X(SettleFine) X(CountStaleRows) X(MarkStrongNodes) X(KeepAboveNoise)

/* K(arguments, row, column, sum). The columns' sums go to BATCH slots. */
#define COLUMN_KERNELS(X) X(BatchCombine) X(BatchScale) X(BatchDirection) X(BatchResidual)

#define TUNED_KERNELS(X) \
  X(Scan) X(Transpose) X(SpGEMMLength) X(SpGEMMRows) X(SpGEMMTruncated) X(SliceShape) X(SliceFill) X(SellSpMV) \
  X(SellSpMM) X(SumWords)

#define SHARED_KERNELS(X) \
  ROW_KERNELS(X) LANE_KERNELS(X) SUMMING_KERNELS(X) GROUP_KERNELS(X) SUMMING_GROUP_KERNELS(X) COLUMN_KERNELS(X)
#define ALL_KERNELS(X) SHARED_KERNELS(X) TUNED_KERNELS(X)
#define GUARDED_KERNELS(X) \
  GUARDED_ROW_KERNELS(X) GUARDED_SUMMING_KERNELS(X) GUARDED_GROUP_KERNELS(X) GUARDED_SUMMING_GROUP_KERNELS(X) \
  X(SellSpMV)

#define KERNEL_ID(name) KERNEL_##name,
typedef enum { ALL_KERNELS(KERNEL_ID) KERNEL_COUNT } KernelId;
/* clang-format on */

#define PLAIN_FORM(name, group, sum, ...)                                                                              \
  INLINE void name(const name##Args *k, __VA_ARGS__)                                                                   \
  {                                                                                                                    \
    Work work = WorkOn(group, sum, false);                                                                             \
    name##Item(k, i, &work);                                                                                           \
  }
#define PLAIN_ROW(name) PLAIN_FORM(name, OneLane(), NULL, int i)
#define PLAIN_SUMMING(name) PLAIN_FORM(name, OneLane(), sum, int i, double sum[SUMS])
#define PLAIN_GROUP(name) PLAIN_FORM(name, g, NULL, int i, Group g)
#define PLAIN_SUMMING_GROUP(name) PLAIN_FORM(name, g, sum, int i, Group g, double sum[SUMS])
GUARDED_ROW_KERNELS(PLAIN_ROW)
GUARDED_SUMMING_KERNELS(PLAIN_SUMMING)
GUARDED_GROUP_KERNELS(PLAIN_GROUP)
GUARDED_SUMMING_GROUP_KERNELS(PLAIN_SUMMING_GROUP)

/* Whether this run of a guarded kernel gives sums. One that does not must leave the last one's in place. */
static inline bool GivesSums(KernelId id, const void *arguments)
{
#define OR_IS(name) || id == KERNEL_##name
  if (id == KERNEL_SellSpMV) return ((const SellSpMVArgs *)arguments)->dot;
  return false GUARDED_SUMMING_KERNELS(OR_IS) GUARDED_SUMMING_GROUP_KERNELS(OR_IS);
}

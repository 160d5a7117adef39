#include "functions.h"
#include "backend/kernels/nodes.h"
#include "in_place.h"
#include "aij.h"

enum { SAMPLE = 200, MAX_FUNCTIONS = 6, ORDERS = IN_TURN_ON_RANK + 1 };

/* A row of the sample. */
typedef struct {
  PetscInt index, length;
  const PetscInt *column;
  const PetscScalar *value;
} Row;

/* For each guess, the rows that bear it out. A rank whose rows cannot be so ordered vetoes it. */
typedef struct {
  int coupled, scalar, votes[ORDERS][MAX_FUNCTIONS + 1], vetoes[ORDERS][MAX_FUNCTIONS + 1];
  int tight[MAX_FUNCTIONS + 1], strays[MAX_FUNCTIONS + 1];
} Poll;

PetscErrorCode FunctionOfRow(Mat mat, Functions functions, PetscInt row, int *function)
{
  PetscInt first = 0, size;
  PetscLayout layout;
  PetscMPIInt owner;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(mat, &layout, NULL));
  size = layout->N;
  if (functions.order == IN_TURN_ON_RANK) {
    PetscCall(PetscLayoutFindOwner(layout, row, &owner));
    first = layout->range[owner];
    size = layout->range[owner + 1] - first;
  }
  *function =
      (int)(functions.order == INTERLACED ? row % functions.count : (row - first) * (int64_t)functions.count / size);
  PetscFunctionReturn(0);
}

/* `excess` is the largest sum of the row's couplings to another function, and `size` the least sum of their sizes. */
static PetscErrorCode SumByFunction(Mat mat, const Row *row, Functions guess, double *excess, double *size)
{
  double sum[MAX_BLOCK] = {0}, sizes[MAX_BLOCK] = {0};
  int own, function;

  PetscFunctionBegin;
  PetscCall(FunctionOfRow(mat, guess, row->index, &own));
  for (PetscInt e = 0; e < row->length; e++) {
    PetscCall(FunctionOfRow(mat, guess, row->column[e], &function));
    sum[function] += row->value[e];
    sizes[function] += fabs(row->value[e]);
  }
  *excess = 0;
  *size = INFINITY;
  for (int f = 0; f < guess.count; f++) {
    if (f == own) continue;
    *excess = fmax(*excess, fabs(sum[f]));
    *size = fmin(*size, sizes[f]);
  }
  PetscFunctionReturn(0);
}

/* A fast rotation ties the functions of a node together by couplings that outweigh all others, and of which one has
   the diagonal's sign. A scalar method copes with the other sign. Each row must meet other functions in its own node
   alone. */
static void VoteOnTightNodes(const Row *row, int count, double diagonal, Poll *poll)
{
  double inside = 0, outside = 0;
  for (PetscInt e = 0; e < row->length; e++) {
    const PetscInt j = row->column[e];
    if (j == row->index) continue;
    if (j / count == row->index / count) inside += fmax(diagonal < 0 ? -row->value[e] : row->value[e], 0);
    else if ((j - row->index) % count == 0) outside += fabs(row->value[e]);
    else poll->strays[count] += row->value[e] != 0;
  }
  poll->tight[count] += outside > 0 && inside > outside;
}

/* The tolerance is so tight because the couplings of very long elements nearly cancel too. */
static PetscErrorCode Vote(Mat mat, const Row *row, int block, Poll *poll)
{
  const double cancels = 1e-10, counts = 1e-4;
  double diagonal = 0, total = 0, least = 0, most = 0, excess, size;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < row->length; e++) {
    total += row->value[e];
    if (row->column[e] == row->index) diagonal = row->value[e];
    else least = fmin(least, row->value[e]);
    if (row->column[e] != row->index) most = fmax(most, row->value[e]);
  }
  if (least == most) PetscFunctionReturn(0);
  poll->coupled++;
  for (int count = 2; count <= MAX_FUNCTIONS && block == 1; count++) VoteOnTightNodes(row, count, diagonal, poll);
  if (block > 1) {
    PetscCall(SumByFunction(mat, row, (Functions){block, INTERLACED}, &excess, &size));
    poll->scalar += excess > 0.1 * fabs(diagonal) && fabs(total) < 0.01 * excess;
  }
  for (FunctionOrder order = INTERLACED; order <= IN_TURN_ON_RANK && block == 1 && least < 0 && most > 0; order++)
    for (int count = 2; count <= MAX_FUNCTIONS; count++) {
      if (poll->vetoes[order][count]) continue;
      PetscCall(SumByFunction(mat, row, (Functions){count, order}, &excess, &size));
      poll->votes[order][count] += size > counts * fabs(diagonal) && excess <= cancels * size;
    }
  PetscFunctionReturn(0);
}

/* A matrix that PETSc keeps on a GPU would have to be downloaded. */
static PetscErrorCode TakePoll(Mat mat, int block, Poll *poll)
{
  PetscInt first, end, size;
  Mat blocks[2];
  bool on_gpu;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(mat, &first, &end));
  PetscCall(MatGetSize(mat, &size, NULL));
  PetscCall(MatGetSequentialBlocks(mat, blocks));
  PetscCall(MatIsOnGPU(blocks[0], &on_gpu));
  for (int count = 2; count <= MAX_FUNCTIONS; count++) {
    poll->vetoes[INTERLACED][count] = size % count != 0;
    poll->vetoes[IN_TURN][count] = size % count != 0;
    poll->vetoes[IN_TURN_ON_RANK][count] = (end - first) % count != 0 || end - first == size;
  }
  for (int s = 0; s < PetscMin(SAMPLE, end - first) && !on_gpu; s++) {
    Row row = {.index = first + (PetscInt)(Mix(s) % (uint64_t)(end - first))};
    PetscCall(MatGetRow(mat, row.index, &row.length, &row.column, &row.value));
    if (row.length <= 10 * SAMPLE) PetscCall(Vote(mat, &row, block, poll));
    PetscCall(MatRestoreRow(mat, row.index, &row.length, &row.column, &row.value));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode MatFindFunctions(Mat mat, Functions *found)
{
  PetscBool has_rows, is_assembled, is_square;
  Poll poll = {.coupled = 0};
  int block;

  PetscFunctionBegin;
  *found = (Functions){.count = 0};
  PetscCall(
      PetscObjectBaseTypeCompareAny((PetscObject)mat, &has_rows, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, ""));
  if (!has_rows) PetscFunctionReturn(0);
  PetscCall(MatAssembled(mat, &is_assembled));
  if (!is_assembled) PetscFunctionReturn(0);
  PetscCall(MatHasCongruentLayouts(mat, &is_square));
  if (!is_square) PetscFunctionReturn(0);
  PetscCall(MatNodeSize(mat, &block));
  PetscCall(TakePoll(mat, block, &poll));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &poll, sizeof poll / sizeof(int), MPI_INT, MPI_SUM,
                             PetscObjectComm((PetscObject)mat)));
  if (2 * poll.scalar > poll.coupled) found->count = 1;
  for (int count = 2; count <= MAX_FUNCTIONS; count++)
    if (!poll.vetoes[INTERLACED][count] && !poll.strays[count] && 20 * poll.tight[count] > poll.coupled)
      *found = (Functions){count, INTERLACED};
  for (FunctionOrder order = INTERLACED; order <= IN_TURN_ON_RANK; order++)
    for (int count = PetscMax(2, found->count + 1); count <= MAX_FUNCTIONS; count++)
      if (!poll.vetoes[order][count] && 2 * poll.votes[order][count] > poll.coupled) *found = (Functions){count, order};
  PetscFunctionReturn(0);
}

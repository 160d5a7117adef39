#include "smoother.h"
#include "chebyshev.h"
#include "sys/log.h"
#include "sys/faults/detector.h"

/* Each round colours at least the uncoloured node of the highest priority, and adds at most one colour. */
static PetscErrorCode Colour(Arena *work, const Smoother *s, const int nodes[], Csr colour_of[], int *rounds)
{
  Team *team = work->team;
  const PartArrays colour[] = {PartArraysCreate(work, nodes, sizeof(int)), PartArraysCreate(work, nodes, sizeof(int))};
  const PartArrays start = PartArraysCreate(work, nodes, sizeof(int)),
                   unused = PartArraysCreate(work, nodes, sizeof(double));
  double left[SUMS];

  PetscFunctionBegin;
  *rounds = 0;
  do {
    FOR_PARTS (team, p)
      RUN(team, p, ColourNodes, nodes[p], .a = s->device_mat->matrix.part[p],
          .before = *rounds ? colour[(*rounds + 1) % 2].at[p] : NULL, .after = colour[*rounds % 2].at[p],
          .start = start.at[p], .block = s->block);
    PetscCall(TeamSum(team, left));
    ++*rounds;
  } while (left[0] > 0);
  FOR_PARTS (team, p) {
    colour_of[p] =
        (Csr){nodes[p], *rounds, *rounds, nodes[p], start.at[p], colour[(*rounds + 1) % 2].at[p], unused.at[p]};
    Zero(team, p, unused.at[p], nodes[p] * sizeof(double));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ListByColour(Smoother *s, const int nodes[])
{
  Team *team = s->arena->team;
  Csr colour_of[MAX_PARTS];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(s->arena, &work));
  PetscCall(Colour(work, s, nodes, colour_of, &s->colours));
  s->nodes = PartArraysCreate(s->arena, nodes, sizeof(int));
  FOR_PARTS (team, p) {
    const Csr lists = {s->colours,
                       nodes[p],
                       nodes[p],
                       nodes[p],
                       ArenaAllocate(work, p, s->colours, sizeof(int)),
                       s->nodes.at[p],
                       ArenaAllocate(work, p, nodes[p], sizeof(double))};
    RUN(team, p, Transpose, nodes[p], .a = colour_of[p], .t = lists);
    PetscCall(HOST_ARRAY(s->arena, s->colours + 1, &s->colour_start[p]));
    if (nodes[p]) Download(team, p, s->colour_start[p], lists.rowptr, (s->colours + (size_t)1) * sizeof(int));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static void TourWeights(const void *owner, Visitor *visitor)
{
  const Smoother *s = owner;
  int weights[MAX_PARTS] = {0}, nodes[MAX_PARTS] = {0};
  FOR_PARTS (visitor->team, p) {
    const int rows = s->device_mat->matrix.part[p].rows;
    weights[p] = (int)PetscMin(INT_MAX, (int64_t)rows * s->block), nodes[p] = rows / s->block;
  }
  VisitNumbers(visitor, s->weight, weights, FP64);
  VisitIndices(visitor, s->nodes, nodes);
}

static void TourTranspose(const void *owner, Visitor *visitor)
{
  const Smoother *s = owner;
  VisitPattern(visitor, &s->transposed);
  VisitValues(visitor, &s->transposed);
  VisitSell(visitor, &s->transposed_product);
}

bool SmootherIsIntact(const Smoother *s)
{
  Team *team = s->arena->team;
  return ChecksumMatches(team, TourWeights, s, &s->seal) &&
         ChecksumMatches(team, TourTranspose, s, &s->transposed_seal) &&
         DeviceMatProductIsIntact(s->device_mat, false) &&
         (s->smoothing.relaxation != GAUSS_SEIDEL || DeviceMatMatrixIsIntact(s->device_mat));
}

/* Gauss-Seidel sees the other parts' values only from before each sweep. Half their l1 norm makes up for that. */
PetscErrorCode SmootherSetUp(Smoother *s, DeviceMat *device_mat, const Smoothing *smoothing)
{
  const CsrMatrix *a = &device_mat->matrix;
  const bool in_turn = smoothing->relaxation == GAUSS_SEIDEL;
  Team *team = a->rows->team;
  int nodes[MAX_PARTS] = {0};
  double faults[SUMS];

  PetscFunctionBegin;
  PetscCall(SmootherReset(s));
  *s = (Smoother){.device_mat = device_mat,
                  .version = device_mat->version,
                  .smoothing = *smoothing,
                  .block = smoothing->by_nodes ? a->rows->block : 1};
  PetscCall(DeviceMatRestoreCsr(device_mat));
  PetscCall(ArenaCreate(team, &s->arena));
  device_mat->readers += in_turn;
  s->weight = PartArraysCreate(s->arena, a->rows->count, s->block * sizeof(double));
  s->b = PartArraysCreate(s->arena, a->rows->count, sizeof(double));
  s->r = PartArraysCreate(s->arena, a->rows->count, sizeof(double));
  s->x = PartArraysCreate(s->arena, a->halo->width, sizeof(double));
  if (smoothing->relaxation == CHEBYSHEV) s->d = PartArraysCreate(s->arena, a->rows->count, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, NodeWeights, nodes[p] = a->part[p].rows / s->block, .a = a->part[p], .weight = s->weight.at[p],
        .owned_share = in_turn ? 0 : 1, .ghost_share = in_turn ? 0.5 : 1, .block = s->block);
  PetscCall(TeamSum(team, faults));
  s->not_finite = faults[0], s->singular = faults[1];
  if (in_turn) PetscCall(ListByColour(s, nodes));
  s->seal = ChecksumOf(team, TourWeights, s);
  PetscCall(DeviceMatDropCsr(device_mat));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

PetscErrorCode SmootherReset(Smoother *s)
{
  if (s->arena && s->smoothing.relaxation == GAUSS_SEIDEL) s->device_mat->readers--;
  return ArenaClose(&s->arena);
}

static PetscErrorCode Residual(const Smoother *s, bool transpose)
{
  return SpMV(transpose ? &s->transposed_product : &s->device_mat->exact, FP64, (Term){&s->x, -1}, (Term){&s->b, 1},
              NO_TERM, NO_TERM, &s->r);
}

static PetscErrorCode SweepAtOnce(const Smoother *s, bool transpose, int k, bool from_zero)
{
  const bool chebyshev = s->smoothing.relaxation == CHEBYSHEV;
  const Layout *layout = s->device_mat->matrix.rows;

  PetscFunctionBegin;
  if (!from_zero) PetscCall(Residual(s, transpose));
  FOR_PARTS (layout->team, p) {
    RUN(layout->team, p, Relax, layout->count[p], .weight = s->weight.at[p], .r = from_zero ? s->b.at[p] : s->r.at[p],
        .x = s->x.at[p], .d = s->d.at[p], .momentum = chebyshev ? ChebyshevMomentum(k) : 0,
        .factor = chebyshev ? ChebyshevWeight(k) : 1, .block = s->block, .transpose = transpose);
    PetscCall(LogWork(2.0 * (s->block + 1) * layout->count[p],
                      (s->block + 3.0 + 2 * chebyshev) * (int)sizeof(double) * layout->count[p]));
  }
  PetscFunctionReturn(0);
}

/* Under an unsymmetric pattern a node may read another of its colour. So all read before any writes. */
static PetscErrorCode SweepInTurn(const Smoother *s, bool transpose, bool backward)
{
  const CsrMatrix *a = transpose ? &s->transposed : &s->device_mat->matrix;
  Team *team = s->arena->team;

  PetscFunctionBegin;
  PetscCall(HaloExchange(a->halo, s->x, sizeof(double)));
  FOR_PARTS (team, p) {
    for (int step = 0; step < s->colours; step++) {
      const int *start = s->colour_start[p] + (backward ? s->colours - 1 - step : step);
      const int *node = (const int *)s->nodes.at[p] + start[0], rows = (start[1] - start[0]) * s->block;
      RUN(team, p, ListedResidual, rows, .a = a->part[p], .node = node, .b = s->b.at[p], .x = s->x.at[p],
          .r = s->r.at[p], .block = s->block);
      RUN(team, p, Relax, rows, .node = node, .weight = s->weight.at[p], .r = s->r.at[p], .x = s->x.at[p], .factor = 1,
          .block = s->block, .transpose = transpose);
    }
    PetscCall(LogWork(2.0 * a->part[p].nnz,
                      12.0 * a->part[p].nnz + (s->block + 5.0) * (int)sizeof(double) * a->part[p].rows));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Sweep(const Smoother *s, bool transpose, bool from_zero)
{
  PetscFunctionBegin;
  if (from_zero) PetscCall(VectorCombine(s->device_mat->matrix.rows, FP64, 0, NO_TERM, NO_TERM, &s->x));
  for (int k = 0; k < s->smoothing.sweeps; k++) {
    if (s->smoothing.relaxation == GAUSS_SEIDEL) {
      PetscCall(SweepInTurn(s, transpose, false));
      PetscCall(SweepInTurn(s, transpose, true));
    } else {
      PetscCall(SweepAtOnce(s, transpose, k, from_zero && !k));
    }
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SmootherApply(const Smoother *s, bool from_zero) { return Sweep(s, false, from_zero); }

static PetscErrorCode StoreTranspose(Smoother *s)
{
  const CsrMatrix *a = &s->device_mat->matrix;
  Team *team = s->arena->team;
  int width[MAX_PARTS] = {0};
  Halo *halo = NULL;

  PetscFunctionBegin;
  s->version = 0; /* until this has worked */
  PetscCall(DeviceMatRestoreCsr(s->device_mat));
  PetscCall(CsrTranspose(s->arena, a, &s->transposed));
  PetscCall(DeviceMatDropCsr(s->device_mat));
  PetscCall(CsrUseHalo(s->arena, &halo, &s->transposed));
  if (s->smoothing.relaxation != GAUSS_SEIDEL)
    SellStore(s->arena, s->arena, &s->transposed, NULL, FP64, &s->transposed_product);
  FOR_PARTS (team, p) width[p] = PetscMax(a->halo->width[p], halo->width[p]);
  s->x = PartArraysCreate(s->arena, width, sizeof(double));
  s->transposed_seal = ChecksumOf(team, TourTranspose, s);
  PetscCall(TeamCheck(team));
  s->version = s->device_mat->version;
  PetscFunctionReturn(0);
}

/* The same weights and colours, on the transposed matrix. */
PetscErrorCode SmootherApplyTranspose(Smoother *s)
{
  PetscFunctionBegin;
  if (!s->transposed.halo) WITHOUT_FAULT_CHECKS(s->arena->team, StoreTranspose(s));
  PetscCall(Sweep(s, true, true));
  PetscFunctionReturn(0);
}

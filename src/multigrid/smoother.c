#include "smoother.h"
#include "chebyshev.h"
#include "parts/log.h"
#include "parts/watch.h"

/* Each round colours at least the uncoloured node of the highest priority, and adds at most one colour. */
static PetscErrorCode Colour(Scope *work, const Smoother *s, const int nodes[], Csr colour_of[], int *rounds)
{
  Team *team = work->team;
  const Field colour[] = {FieldCreate(work, nodes, sizeof(int)), FieldCreate(work, nodes, sizeof(int))};
  const Field start = FieldCreate(work, nodes, sizeof(int)), unused = FieldCreate(work, nodes, sizeof(double));
  double left[SUMS];

  PetscFunctionBegin;
  *rounds = 0;
  do {
    FOR_PARTS (team, p)
      RUN(team, p, ColourNodes, nodes[p], .a = s->mirror->matrix.part[p],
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
  Team *team = s->scope->team;
  Csr colour_of[MOST_PARTS];
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(s->scope, &work));
  PetscCall(Colour(work, s, nodes, colour_of, &s->colours));
  s->nodes = FieldCreate(s->scope, nodes, sizeof(int));
  FOR_PARTS (team, p) {
    const Csr lists = {s->colours,
                       nodes[p],
                       nodes[p],
                       nodes[p],
                       PartArray(work, p, s->colours, sizeof(int)),
                       s->nodes.at[p],
                       PartArray(work, p, nodes[p], sizeof(double))};
    RUN(team, p, Transpose, nodes[p], .a = colour_of[p], .t = lists);
    PetscCall(HOST_ARRAY(s->scope, s->colours + 1, &s->colour_start[p]));
    if (nodes[p]) Download(team, p, s->colour_start[p], lists.start, (s->colours + (size_t)1) * sizeof(int));
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

static void TourWeights(const void *owner, Visitor *visitor)
{
  const Smoother *s = owner;
  int weights[MOST_PARTS] = {0}, nodes[MOST_PARTS] = {0};
  FOR_PARTS (visitor->team, p) {
    const int rows = s->mirror->matrix.part[p].rows;
    weights[p] = (int)PetscMin(INT_MAX, (int64_t)rows * s->block), nodes[p] = rows / s->block;
  }
  VisitNumbers(visitor, s->weight, weights, DOUBLE);
  VisitIndices(visitor, s->nodes, nodes);
}

static void TourTranspose(const void *owner, Visitor *visitor)
{
  const Smoother *s = owner;
  VisitPattern(visitor, &s->transposed);
  VisitValues(visitor, &s->transposed);
  VisitOperator(visitor, &s->transposed_product);
}

bool SmootherIsIntact(const Smoother *s)
{
  Team *team = s->scope->team;
  return SealHolds(team, TourWeights, s, &s->seal) && SealHolds(team, TourTranspose, s, &s->transposed_seal) &&
         MirrorProductIsIntact(s->mirror, false) &&
         (s->smoothing.relaxation != GAUSS_SEIDEL || MirrorMatrixIsIntact(s->mirror));
}

/* Gauss-Seidel sees the other parts' values only from before each sweep. Half their l1 norm makes up for that. */
PetscErrorCode SmootherSetUp(Smoother *s, Mirror *mirror, const Smoothing *smoothing)
{
  const Matrix *a = &mirror->matrix;
  const bool in_turn = smoothing->relaxation == GAUSS_SEIDEL;
  Team *team = a->rows->team;
  int nodes[MOST_PARTS] = {0};
  double faults[SUMS];

  PetscFunctionBegin;
  PetscCall(SmootherReset(s));
  *s = (Smoother){.mirror = mirror,
                  .version = mirror->version,
                  .smoothing = *smoothing,
                  .block = smoothing->by_nodes ? a->rows->block : 1};
  PetscCall(MirrorUnpack(mirror));
  PetscCall(ScopeCreate(team, &s->scope));
  mirror->readers += in_turn;
  s->weight = FieldCreate(s->scope, a->rows->count, s->block * sizeof(double));
  s->b = FieldCreate(s->scope, a->rows->count, sizeof(double));
  s->r = FieldCreate(s->scope, a->rows->count, sizeof(double));
  s->x = FieldCreate(s->scope, a->halo->width, sizeof(double));
  if (smoothing->relaxation == CHEBYSHEV) s->d = FieldCreate(s->scope, a->rows->count, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, NodeWeights, nodes[p] = a->part[p].rows / s->block, .a = a->part[p], .weight = s->weight.at[p],
        .owned_share = in_turn ? 0 : 1, .ghost_share = in_turn ? 0.5 : 1, .block = s->block);
  PetscCall(TeamSum(team, faults));
  s->not_finite = faults[0], s->singular = faults[1];
  if (in_turn) PetscCall(ListByColour(s, nodes));
  s->seal = SealOf(team, TourWeights, s);
  PetscCall(MirrorPack(mirror));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

PetscErrorCode SmootherReset(Smoother *s)
{
  if (s->scope && s->smoothing.relaxation == GAUSS_SEIDEL) s->mirror->readers--;
  return ScopeClose(&s->scope);
}

static PetscErrorCode Residual(const Smoother *s, bool transpose)
{
  return OperatorApply(transpose ? &s->transposed_product : &s->mirror->exact, DOUBLE, (Term){&s->x, -1},
                       (Term){&s->b, 1}, NO_TERM, NO_TERM, &s->r);
}

static PetscErrorCode SweepAtOnce(const Smoother *s, bool transpose, int k, bool from_zero)
{
  const bool chebyshev = s->smoothing.relaxation == CHEBYSHEV;
  const Layout *layout = s->mirror->matrix.rows;

  PetscFunctionBegin;
  if (!from_zero) PetscCall(Residual(s, transpose));
  FOR_PARTS (layout->team, p) {
    RUN(layout->team, p, Relax, layout->count[p], .weight = s->weight.at[p], .r = from_zero ? s->b.at[p] : s->r.at[p],
        .x = s->x.at[p], .d = s->d.at[p], .momentum = chebyshev ? ChebyshevMomentum(k) : 0,
        .factor = chebyshev ? ChebyshevWeight(k) : 1, .block = s->block, .transpose = transpose);
    PetscCall(
        LogWork(2.0 * (s->block + 1) * layout->count[p], (s->block + 3.0 + 2 * chebyshev) * DOUBLE * layout->count[p]));
  }
  PetscFunctionReturn(0);
}

/* Under an unsymmetric pattern a node may read another of its colour. So all read before any writes. */
static PetscErrorCode SweepInTurn(const Smoother *s, bool transpose, bool backward)
{
  const Matrix *a = transpose ? &s->transposed : &s->mirror->matrix;
  Team *team = s->scope->team;

  PetscFunctionBegin;
  PetscCall(HaloExchange(a->halo, s->x, DOUBLE));
  FOR_PARTS (team, p) {
    for (int step = 0; step < s->colours; step++) {
      const int *start = s->colour_start[p] + (backward ? s->colours - 1 - step : step);
      const int *node = (const int *)s->nodes.at[p] + start[0], rows = (start[1] - start[0]) * s->block;
      RUN(team, p, ListedResidual, rows, .a = a->part[p], .node = node, .b = s->b.at[p], .x = s->x.at[p],
          .r = s->r.at[p], .block = s->block);
      RUN(team, p, Relax, rows, .node = node, .weight = s->weight.at[p], .r = s->r.at[p], .x = s->x.at[p], .factor = 1,
          .block = s->block, .transpose = transpose);
    }
    PetscCall(
        LogWork(2.0 * a->part[p].entries, 12.0 * a->part[p].entries + (s->block + 5.0) * DOUBLE * a->part[p].rows));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Sweep(const Smoother *s, bool transpose, bool from_zero)
{
  PetscFunctionBegin;
  if (from_zero) PetscCall(VectorCombine(s->mirror->matrix.rows, DOUBLE, 0, NO_TERM, NO_TERM, &s->x));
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
  const Matrix *a = &s->mirror->matrix;
  Team *team = s->scope->team;
  int width[MOST_PARTS] = {0};
  Halo *halo = NULL;

  PetscFunctionBegin;
  s->version = 0; /* until this has worked */
  PetscCall(MirrorUnpack(s->mirror));
  PetscCall(MatrixTranspose(s->scope, a, &s->transposed));
  PetscCall(MirrorPack(s->mirror));
  PetscCall(MatrixUseHalo(s->scope, &halo, &s->transposed));
  if (s->smoothing.relaxation != GAUSS_SEIDEL)
    OperatorStore(s->scope, s->scope, &s->transposed, NULL, DOUBLE, &s->transposed_product);
  FOR_PARTS (team, p) width[p] = PetscMax(a->halo->width[p], halo->width[p]);
  s->x = FieldCreate(s->scope, width, sizeof(double));
  s->transposed_seal = SealOf(team, TourTranspose, s);
  PetscCall(TeamCheck(team));
  s->version = s->mirror->version;
  PetscFunctionReturn(0);
}

/* The same weights and colours, on the transposed matrix. */
PetscErrorCode SmootherApplyTranspose(Smoother *s)
{
  PetscFunctionBegin;
  if (!s->transposed.halo) UNWATCHED(s->scope->team, StoreTranspose(s));
  PetscCall(Sweep(s, true, true));
  PetscFunctionReturn(0);
}

#include "ams.h"
#include "mat/import/device_mat.h"
#include "mat/import/reorder.h"
#include "pc/amg/cycle.h"
#include "pc/amg/hierarchy.h"

/* Makes the distribution of its columns too. */
static PetscErrorCode ImportDerivative(Arena *work, Mat mat, const RowDistribution *rows, RowDistribution **columns,
                                       CsrMatrix *m)
{
  CsrMatrix uploaded;
  PetscInt count;
  Aij aij;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, NULL, &count));
  PetscCall(DistributionCreate(work->team, count, 1, NULL, &rows->split, columns));
  PetscCall(AijOpenRectangular(mat, &aij));
  PetscCall(AijReadValues(&aij, DistributionIsOnOwnGPUs(rows)));
  const PetscErrorCode error = CsrImport(work, rows, *columns, &aij, false, &uploaded);
  PetscCall(AijClose(&aij));
  PetscCall(error);
  if (rows->reordering.is_used) CsrReorderRows(work, &rows->reordering, &uploaded, m);
  else *m = uploaded;
  PetscFunctionReturn(0);
}

/* Gives m new values, which add up to the totals, or to 1. */
static void Spread(Arena *work, const DVec *total, CsrMatrix *m)
{
  const CsrMatrix old = *m;
  CsrCreateValues(work, m);
  FOR_PARTS (work->team, p)
    RUN(work->team, p, SpreadOverRow, m->part[p].rows, .a = old.part[p], .total = VectorOn(total, p),
        .values = m->part[p].values);
}

/* From the vertices to the faces. */
static PetscErrorCode AverageOverFaces(Arena *work, Ams *ams, CsrMatrix curl, CsrMatrix *average)
{
  CsrMatrix gradient;

  PetscFunctionBegin;
  PetscCall(ImportDerivative(work, ams->gradient, ams->edges, &ams->vertices, &gradient));
  Spread(work, NULL, &gradient);
  Spread(work, NULL, &curl);
  PetscCall(SpGEMM(work, &curl, INT_MAX, &gradient, &(Pattern){.arena = work}, average));
  PetscFunctionReturn(0);
}

/* Where there is no mass term, G' A G has only the rounding of its terms. Those rows and columns are cleared. */
static PetscErrorCode ClearNoise(Arena *work, const CsrMatrix *r, PartArrays scale, const CsrMatrix *product,
                                 bool *is_empty)
{
  const double noise = 1e-14;
  Team *team = work->team;
  const DVec keep = VectorCreate(work, product->rows, product->halo->width, FP64);
  double kept[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, KeepAboveNoise, r->part[p].rows, .restriction = r->part[p], .product = product->part[p],
        .scale = scale.at[p], .keep = keep.at[p], .noise = noise);
  PetscCall(TeamSum(team, kept));
  *is_empty = kept[0] == 0;
  if (*is_empty || kept[0] == (double)product->rows->size) PetscFunctionReturn(0);
  PetscCall(VectorExchange(product->halo, &keep));
  FOR_PARTS (team, p)
    RUN(team, p, ScaleEntries, product->part[p].rows, .a = product->part[p], .left = keep.at[p], .right = keep.at[p],
        .value = product->part[p].values);
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildHierarchy(const Ams *ams, const CsrMatrix *product, Ams *inner, Hierarchy *h)
{
  AmgInputs inputs = {.a = *product, .keeps_units = true};
  AmgOptions options = ams->options;

  PetscFunctionBegin;
  if (inner) UseAms(inner, &inputs, &options);
  PetscCall(HierarchySetUp(h, &inputs, &options, false));
  options.precision = FP64;
  if (h->ready && h->options.precision == FP32 && HierarchyHasFaintModes(h))
    PetscCall(HierarchySetUp(h, &inputs, &options, false));
  if (h->ready) PetscCall(HierarchyCreateVectors(h, PetscMax(ams->precision, h->options.precision)));
  PetscFunctionReturn(0);
}

/* Spaces whose interpolations have one pattern share their halos, and the patterns of their products. */
typedef struct {
  CsrMatrix p;
  Halo *up, *down, *product;
  Pattern half, whole;
} Basis;

/* What lasts goes to `arena`. The basis is in `shared`. */
static PetscErrorCode BuildSpace(Ams *ams, int k, Arena *arena, Arena *shared, const LevelSetup *fine, Basis *basis)
{
  AuxiliarySpace *space = &ams->space[k];
  Scaling up = {.left = fine->scale.data, .invert_left = true}, down = {.invert_right = true};
  CsrMatrix p = basis->p, r, ap, product;
  bool is_empty;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(shared, &work));
  PetscCall(CsrUseHalo(arena, &basis->up, &p));
  if (k) {
    const DVec measure = VectorCreate(work, p.rows, NULL, FP64);
    PetscCall(ImportVec(ams->rows, (ams->curl ? ams->area : ams->length)[k - 1], measure.data));
    Spread(work, &measure, &p);
  }
  PetscCall(CsrTranspose(work, &p, &r));
  PetscCall(CsrUseHalo(arena, &basis->down, &r));
  PetscCall(HaloExtend(work, basis->down, fine->scale.data, &down.right));
  basis->half.arena = basis->whole.arena = shared;
  PetscCall(SpGEMM(work, &fine->a, INT_MAX, &p, &basis->half, &ap));
  PetscCall(SpGEMM(work, &r, INT_MAX, &ap, &basis->whole, &product));
  CsrReleaseColumns(work, &ap);
  CsrReleaseValues(work, &ap);
  PetscCall(CsrUseHalo(shared, &basis->product, &product));
  PetscCall(ClearNoise(work, &r, down.right, &product, &is_empty));
  if (!is_empty) PetscCall(BuildHierarchy(ams, &product, k ? NULL : ams->of_curls, &space->hierarchy));
  SellStore(arena, arena, &p, &up, FP64, &space->up);
  SellStore(arena, arena, &r, &down, FP64, &space->down);
  space->r = VectorCreate(arena, p.columns, NULL, FP64);
  space->e = VectorCreate(arena, p.columns, basis->up->width, FP64);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* The curl of a gradient is zero. */
static PetscErrorCode PrepareCurls(Ams *ams)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(&ams->of_curls));
  *ams->of_curls = (Ams){.gradient = ams->gradient,
                         .length = {ams->length[0], ams->length[1], ams->length[2]},
                         .dimension = 3,
                         .rows = ams->edges,
                         .options = ams->options,
                         .precision = ams->precision,
                         .skips_gradients = true};
  for (int k = 0; k < MAX_SPACES; k++)
    ams->of_curls->space[k].hierarchy.has_transpose = ams->space[k].hierarchy.has_transpose;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(void *context, Arena *arena, const LevelSetup *fine, const SellMatrix *a)
{
  Ams *ams = context;
  Basis derivative = {.up = NULL}, average = {.up = NULL}, *components = ams->curl ? &average : &derivative;
  int width[MAX_PARTS];
  Arena *shared;

  PetscFunctionBegin;
  PetscCall(AmsReset(ams));
  PetscCall(ArenaOpen(arena, &shared));
  PetscCall(ImportDerivative(shared, ams->curl ? ams->curl : ams->gradient, ams->rows,
                             ams->curl ? &ams->edges : &ams->vertices, &derivative.p));
  PetscCall(CsrUseHalo(arena, &derivative.up, &derivative.p));
  if (ams->curl) PetscCall(PrepareCurls(ams));
  if (ams->curl) PetscCall(AverageOverFaces(shared, ams, derivative.p, &average.p));
  if (!ams->skips_gradients) PetscCall(BuildSpace(ams, 0, arena, shared, fine, &derivative));
  for (int k = 1; k <= ams->dimension; k++) PetscCall(BuildSpace(ams, k, arena, shared, fine, components));
  PetscCall(ArenaClose(&shared));
  FOR_PARTS (arena->team, p)
    width[p] =
        PetscMax(derivative.down ? derivative.down->width[p] : 0, components->down ? components->down->width[p] : 0);
  ams->a = a;
  ams->residual = VectorCreate(arena, fine->a.rows, width, FP64);
  PetscFunctionReturn(0);
}

/* x += P M P' r, for the space's cycle M. */
static PetscErrorCode Correct(const Ams *ams, AuxiliarySpace *space, bool transpose, const DVec *x, Term *sum)
{
  Hierarchy *h = &space->hierarchy;
  ScaledOp cycle =
      ScaledCycle(h, LinOpFromCycle(h, transpose), PetscMax(ams->precision, h->options.precision), transpose);
  const LinOp m = LinOpFromScaled(&cycle);

  PetscFunctionBegin;
  PetscCall(SpMV(&space->r, &space->down, (Term){&ams->residual, 1}, NO_TERM));
  PetscCall(LinOpApply(&m, &space->r, &space->e, NULL));
  PetscCall(SpMV(x, &space->up, (Term){&space->e, 1}, *sum));
  *sum = (Term){x, 1};
  PetscFunctionReturn(0);
}

/* The gradients, the components together, and the gradients again. That is symmetric. */
static PetscErrorCode Apply(void *context, bool transpose, const DVec *b, const DVec *x, Term *sum)
{
  Ams *ams = context;

  PetscFunctionBegin;
  for (int stage = 0; stage < 3; stage++) {
    const int first = stage == 1, last = stage == 1 ? ams->dimension : 0;
    if (!first && !ams->space[0].hierarchy.ready) continue;
    PetscCall(SpMV(&ams->residual, &ams->a[transpose], (Term){sum->vector, -sum->factor}, (Term){b, 1}));
    for (int k = first; k <= last; k++)
      if (ams->space[k].hierarchy.ready) PetscCall(Correct(ams, &ams->space[k], transpose, x, sum));
  }
  PetscFunctionReturn(0);
}

static void ListArrays(const void *context, Visitor *visitor)
{
  const Ams *ams = context;
  for (const AuxiliarySpace *space = ams->space; space <= ams->space + ams->dimension; space++) {
    if (!space->hierarchy.ready) continue;
    VisitSell(visitor, &space->up);
    VisitSell(visitor, &space->down);
    HierarchyArrays(&space->hierarchy, visitor);
  }
}

/* The finest level stays in double, since gradients have so little energy that float would lose them. */
void UseAms(Ams *ams, AmgInputs *inputs, AmgOptions *options)
{
  options->precision = FP64;
  options->coarsener = &classical_coarsener;
  inputs->correction = (Correction){SetUp, Apply, ListArrays, ams};
  inputs->keeps_units = true;
  inputs->prescribe = NULL;
  inputs->coarse_solver = NULL;
  inputs->modes.columns = 0;
}

PetscErrorCode AmsReset(Ams *ams)
{
  PetscFunctionBegin;
  for (int k = 0; k < MAX_SPACES; k++) {
    PetscCall(HierarchyReset(&ams->space[k].hierarchy));
    ams->space[k].up.halo = ams->space[k].down.halo = NULL;
  }
  if (ams->of_curls) PetscCall(AmsReset(ams->of_curls));
  PetscCall(PetscFree(ams->of_curls));
  PetscCall(DistributionHold(NULL, &ams->vertices));
  PetscCall(DistributionHold(NULL, &ams->edges));
  PetscFunctionReturn(0);
}

PetscErrorCode AmsView(const Ams *ams, PetscViewer viewer)
{
  const char *const names[] = {ams->curl ? "curls" : "gradients", "x components", "y components", "z components"};

  PetscFunctionBegin;
  for (int k = ams->skips_gradients; k <= ams->dimension && ams->vertices; k++) {
    const Hierarchy *h = &ams->space[k].hierarchy;
    int levels = 0;
    for (const Level *level = &h->finest; level; level = Coarser(level)) levels++;
    if (h->ready)
      PetscCall(PetscViewerASCIIPrintf(viewer, "  auxiliary space of %s: %" PetscInt64_FMT " rows, %d levels\n",
                                       names[k], h->finest.layout->size, levels));
    else
      PetscCall(PetscViewerASCIIPrintf(viewer, "  auxiliary space of %s: left out, as %s\n", names[k],
                                       h->failure ? h->message : "the matrix vanishes on it"));
    if (k || !h->ready || !ams->of_curls) continue;
    PetscCall(PetscViewerASCIIPushTab(viewer));
    PetscCall(AmsView(ams->of_curls, viewer));
    PetscCall(PetscViewerASCIIPopTab(viewer));
  }
  PetscFunctionReturn(0);
}

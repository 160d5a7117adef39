#include "ams.h"
#include "mat/import/device_mat.h"
#include "mat/import/reorder.h"
#include "pc/amg/cycle.h"
#include "pc/amg/hierarchy.h"

static PetscErrorCode ImportGradient(Arena *work, Ams *ams, CsrMatrix *gradient)
{
  const RowDistribution *edges = ams->edges;
  CsrMatrix uploaded;
  PetscInt columns;
  Aij aij;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(ams->gradient, NULL, &columns));
  PetscCall(DistributionCreate(work->team, columns, 1, NULL, &edges->split, &ams->vertices));
  PetscCall(AijOpenRectangular(ams->gradient, &aij));
  PetscCall(AijReadValues(&aij, DistributionIsOnOwnGPUs(edges)));
  const PetscErrorCode error = CsrImport(work, edges, ams->vertices, &aij, false, &uploaded);
  PetscCall(AijClose(&aij));
  PetscCall(error);
  if (edges->reordering.is_used) CsrReorderRows(work, &edges->reordering, &uploaded, gradient);
  else *gradient = uploaded;
  PetscFunctionReturn(0);
}

static PetscErrorCode InterpolateComponent(Arena *work, const Ams *ams, int axis, CsrMatrix *p)
{
  const DVec length = VectorCreate(work, p->rows, NULL, FP64);
  const CsrMatrix gradient = *p;

  PetscFunctionBegin;
  PetscCall(ImportVec(ams->edges, ams->length[axis], length.data));
  CsrCreateValues(work, p);
  FOR_PARTS (work->team, q)
    RUN(work->team, q, InterpolateAlongEdges, p->part[q].rows, .gradient = gradient.part[q], .length = length.at[q],
        .values = p->part[q].values);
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

static PetscErrorCode BuildHierarchy(const Ams *ams, const CsrMatrix *product, Hierarchy *h)
{
  const AmgInputs inputs = {.a = *product, .keeps_units = true};
  AmgOptions options = ams->options;

  PetscFunctionBegin;
  PetscCall(HierarchySetUp(h, &inputs, &options, false));
  options.precision = FP64;
  if (h->ready && h->options.precision == FP32 && HierarchyHasFaintModes(h))
    PetscCall(HierarchySetUp(h, &inputs, &options, false));
  if (h->ready) PetscCall(HierarchyCreateVectors(h, PetscMax(ams->precision, h->options.precision)));
  PetscFunctionReturn(0);
}

/* All spaces share the gradient's pattern, and so their halos and the patterns of their products. */
static PetscErrorCode SetUp(void *context, Arena *arena, const LevelSetup *fine, const SellMatrix *a)
{
  Ams *ams = context;
  Halo *up_halo = NULL, *down_halo = NULL, *product_halo = NULL;
  CsrMatrix gradient;
  Arena *shared, *work;

  PetscFunctionBegin;
  PetscCall(AmsReset(ams));
  PetscCall(ArenaOpen(arena, &shared));
  Pattern half = {.arena = shared}, whole = {.arena = shared};
  PetscCall(ImportGradient(shared, ams, &gradient));
  PetscCall(CsrUseHalo(arena, &up_halo, &gradient));
  for (int k = 0; k <= ams->dimension; k++) {
    AuxiliarySpace *space = &ams->space[k];
    Scaling up = {.left = fine->scale.data, .invert_left = true}, down = {.invert_right = true};
    CsrMatrix p = gradient, r, ap, product;
    bool is_empty;
    PetscCall(ArenaOpen(shared, &work));
    if (k) PetscCall(InterpolateComponent(work, ams, k - 1, &p));
    PetscCall(CsrTranspose(work, &p, &r));
    PetscCall(CsrUseHalo(arena, &down_halo, &r));
    PetscCall(HaloExtend(work, down_halo, fine->scale.data, &down.right));
    PetscCall(SpGEMM(work, &fine->a, INT_MAX, &p, &half, &ap));
    PetscCall(SpGEMM(work, &r, INT_MAX, &ap, &whole, &product));
    CsrReleaseColumns(work, &ap);
    CsrReleaseValues(work, &ap);
    PetscCall(CsrUseHalo(shared, &product_halo, &product));
    PetscCall(ClearNoise(work, &r, down.right, &product, &is_empty));
    if (!is_empty) PetscCall(BuildHierarchy(ams, &product, &space->hierarchy));
    SellStore(arena, arena, &p, &up, FP64, &space->up);
    SellStore(arena, arena, &r, &down, FP64, &space->down);
    space->r = VectorCreate(arena, gradient.columns, NULL, FP64);
    space->e = VectorCreate(arena, gradient.columns, up_halo->width, FP64);
    PetscCall(ArenaClose(&work));
  }
  PetscCall(ArenaClose(&shared));
  ams->a = a;
  ams->residual = VectorCreate(arena, fine->a.rows, down_halo->width, FP64);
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

Correction CorrectionByAms(Ams *ams) { return (Correction){SetUp, Apply, ListArrays, ams}; }

PetscErrorCode AmsReset(Ams *ams)
{
  PetscFunctionBegin;
  for (int k = 0; k < MAX_SPACES; k++) {
    PetscCall(HierarchyReset(&ams->space[k].hierarchy));
    ams->space[k].up.halo = ams->space[k].down.halo = NULL;
  }
  PetscCall(DistributionHold(NULL, &ams->vertices));
  PetscFunctionReturn(0);
}

PetscErrorCode AmsView(const Ams *ams, PetscViewer viewer)
{
  static const char *const names[] = {"gradients", "x components", "y components", "z components"};

  PetscFunctionBegin;
  for (int k = 0; k <= ams->dimension && ams->vertices; k++) {
    const Hierarchy *h = &ams->space[k].hierarchy;
    int levels = 0;
    for (const Level *level = &h->finest; level; level = Coarser(level)) levels++;
    if (h->ready)
      PetscCall(PetscViewerASCIIPrintf(viewer, "  auxiliary space of %s: %" PetscInt64_FMT " rows, %d levels\n",
                                       names[k], h->finest.layout->size, levels));
    else
      PetscCall(PetscViewerASCIIPrintf(viewer, "  auxiliary space of %s: left out, as %s\n", names[k],
                                       h->failure ? h->message : "the matrix vanishes on it"));
  }
  PetscFunctionReturn(0);
}

#include "setup.h"
#include "inspection.h"
#include "mat/sparse/sell_csr.h"
#include "pc/smoother/spectrum.h"

/* One run of the set-up. */
typedef struct {
  Hierarchy *h;
  const AmgInputs *inputs;
  Coarsener prescribed; /* it has no type once it has stalled */
  bool is_not_definite; /* as a dense inverse has shown */
  bool recalls;         /* whether the levels so far have kept their transfers */
} Builder;

/* Whether the finest level's matrix is the input's, so that it can be stored last, when the CSR form is gone. */
static bool CopiesInput(const Builder *b)
{
  const Hierarchy *h = b->h;
  return b->inputs->drop_csr && !h->scaled && !h->drops_dirichlet_columns && !h->has_transpose && !h->finest.direct;
}

PetscErrorCode ClearFinest(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&h->finest_slices));
  PetscCall(ArenaOpen(h->numbers, &h->finest_slices));
  PetscFunctionReturn(0);
}

static PetscErrorCode CopyInput(Hierarchy *h, const SellMatrix *exact)
{
  const Scaling scaling = {.left = h->scale_in.data, .right = h->scale_in.data};

  PetscFunctionBegin;
  PetscCall(ClearFinest(h));
  PetscCall(
      SellScaledCopy(h->finest_slices, exact, h->finest.halo[0], &scaling, h->options.precision, &h->finest.a[0]));
  PetscFunctionReturn(0);
}

/* m is the level's matrix, or with t its transpose. The finest level's is laid out anew each time. */
static PetscErrorCode StoreMatrix(const Hierarchy *h, Level *level, const LevelSetup *setup, const CsrMatrix *m, bool t)
{
  const bool finest = level == &h->finest;
  Scaling scaling = {.left = setup->scale.data, .right = setup->scale.data};
  Arena *contents = finest ? h->finest_slices : h->numbers;

  PetscFunctionBegin;
  if (t) PetscCall(HaloExtend(setup->arena, m->halo, setup->scale.data, &scaling.right));
  if (finest) level->a[t].halo = NULL;
  if (level->direct == SOLVED_DENSELY) {
    if (level->layout->size <= MAX_DENSE_ROWS)
      PetscCall(InvertDensely(contents, m, setup, h->options.rounding, &level->dense[t]));
    else level->dense[t] = level->dense[0]; /* see TryToInvert() */
    level->solver[t] = LinOpFromDense(&level->dense[t].inverse);
    level->null_modes = level->dense[0].null_modes;
    level->has_faint_modes = level->dense[0].has_faint_modes;
    level->has_soft_modes = level->dense[0].has_soft_modes;
  }
  if (!level->direct || (finest && level->null_modes)) /* NullModesAreTrue() needs the matrix */
    SellStore(finest ? contents : level->arena, contents, m, &scaling, h->options.precision, &level->a[t]);
  PetscFunctionReturn(0);
}

/* Chebyshev's polynomial is small only on the real interval. Jacobi's steps also damp the disc around it, in which the
   spectrum of an unsymmetric M-matrix lies. A single step does best if it is a long one, but the errors that that
   leaves are too rough for aggregates along a flow. */
static void ChooseSteps(const Hierarchy *h, Level *level)
{
  Smoother *s = &level->smoother[PRE];
  s->degree = level->transfer ? level->transfer->coarsener.degree : h->coarsener->degree;
  if (s->type->is_approximate_inverse) s->degree = 1;
  if (h->options.degree) s->degree = h->options.degree;
  s->uses_chebyshev = s->degree > 1 && !h->is_unsymmetric;
  const bool is_along_flow = h->is_unsymmetric && h->coarsener->uses_modes;
  s->damping = s->degree == 1 && !s->type->is_approximate_inverse && !is_along_flow ? 1.75 : 1.6;
  if (s->type->is_approximate_inverse && h->is_unsymmetric) s->damping = 1;
  level->smoother[POST] = *s;
}

/* The weights bound the spectrum by 1. For scalar problems that is close; for systems it can be twice too much. Lanczos
   needs symmetry. */
static PetscErrorCode BoundSpectrum(const Hierarchy *h, Level *level, Arena *work)
{
  Smoother *s = &level->smoother[PRE];
  Spectrum spectrum;

  PetscFunctionBegin;
  if (!(h->coarsener->uses_radius || s->type->relax) || level->direct || h->is_unsymmetric) PetscFunctionReturn(0);
  const LinOp w = LinOpFromRelaxation(s);
  PetscCall(EstimateSpectrum(work, level->layout, &level->a[0], s->type->relax ? &w : NULL, false, &spectrum));
  s->radius = s->type->is_approximate_inverse ? RadiusOf(spectrum) : PetscMin(1, RadiusOf(spectrum));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpSmoother(const Hierarchy *h, Level *level, const LevelSetup *setup,
                                    const CsrMatrix *transposed)
{
  Smoother *s = &level->smoother[PRE];
  const SmootherSetup seen = {level == &h->finest ? h->scales : h->numbers,
                              &setup->a,
                              transposed,
                              &setup->scale,
                              level->layout->block,
                              h->options.precision,
                              setup->dense_row_limit};
  return s->type->setup && !level->direct ? s->type->setup(s, &seen) : 0;
}

static PetscErrorCode StoreLevel(Hierarchy *h, Level *level, LevelSetup *setup)
{
  CsrMatrix transposed;
  Arena *work;

  PetscFunctionBegin;
  if (level->direct == SOLVED_IN_PETSC) {
    PetscCall(CoarseSolverSetUp(h->numbers, setup, &h->coarse_solver, level->solver));
    PetscFunctionReturn(0);
  }
  PetscCall(ArenaOpen(setup->arena, &work));
  PetscCall(StoreMatrix(h, level, setup, &setup->a, false));
  if (h->has_transpose) {
    PetscCall(CsrTranspose(work, &setup->a, &transposed));
    PetscCall(CsrUseHalo(level->arena, &level->halo[1], &transposed));
    PetscCall(StoreMatrix(h, level, setup, &transposed, true));
  }
  PetscCall(SetUpSmoother(h, level, setup, h->has_transpose ? &transposed : NULL));
  PetscCall(ArenaClose(&work));
  PetscCall(BoundSpectrum(h, level, setup->arena));
  setup->stored = level->a;
  PetscFunctionReturn(0);
}

/* Which of the approximate inverses is used depends on the symmetry. */
static Smoother ChooseSmoother(const Hierarchy *h, const Level *level)
{
  const SmootherType *type = level == &h->finest ? h->options.smoother : h->options.coarse_smoother;
  if (h->coarsener == &advective_coarsener)
    type = h->skew > h->options.most_skew ? SmootherTypeNamed("spai") : h->options.smoother;
  if (h->has_tight_nodes && h->options.may_smooth_nodes && (h->is_unsymmetric || !type->is_approximate_inverse))
    type = SmootherTypeNamed("block_jacobi");
  if (type->is_approximate_inverse)
    type = SmootherTypeNamed(h->is_unsymmetric ? "spai" : h->has_both_signs ? "jacobi" : "fsai");
  return (Smoother){.type = type, .a = level->a, .serves_cycle = true, .radius = 1};
}

PetscErrorCode RenewFinest(Hierarchy *h, const AmgInputs *inputs, LevelSetup *fine)
{
  const bool copies_input = CopiesInput(&(Builder){.h = h, .inputs = inputs});
  const SellMatrix *exact = NULL;

  PetscFunctionBegin;
  h->finest.smoother[PRE] = ChooseSmoother(h, &h->finest);
  if (!copies_input) PetscCall(StoreMatrix(h, &h->finest, fine, &fine->a, false));
  PetscCall(SetUpSmoother(h, &h->finest, fine, NULL));
  PetscCall(ArenaClose(&fine->arena));
  if (inputs->drop_csr) PetscCall(inputs->drop_csr(inputs->context, &exact));
  if (copies_input) PetscCall(CopyInput(h, exact));
  PetscCall(BoundSpectrum(h, &h->finest, h->scales));
  ChooseSteps(h, &h->finest);
  PetscFunctionReturn(0);
}

static PetscErrorCode DropTransfer(Level *level)
{
  Arena *arena = level->transfer ? level->transfer->arena : NULL;
  level->transfer = NULL;
  return ArenaClose(&arena);
}

/* A new coarsening lays the next level out by this one's times. */
static PetscErrorCode CreateTransfer(const Builder *b, Level *level, LevelSetup *fine, Coarsener coarsener)
{
  PetscFunctionBegin;
  if (!fine->costs.known)
    fine->costs = (LevelCosts){.rows = (double)level->layout->size,
                               .entries = (double)level->entries,
                               .model = b->inputs->model,
                               .log = b->inputs->log,
                               .products = 2 * level->smoother[PRE].degree + 1,
                               .usual_length = b->h->coarsener->usual_length};
  if (b->inputs->is_timed && !fine->costs.known)
    PetscCall(TimeLevel(fine->arena, level->layout, &level->a[0], &fine->costs));
  PetscCall(ArenaOpen(level->arena, &coarsener.arena));
  PetscCall(HOST_ARRAY(coarsener.arena, 1, &level->transfer));
  coarsener.degree = coarsener.type->degree;
  *level->transfer = (Transfer){.arena = coarsener.arena,
                                .coarsener = coarsener,
                                .is_last_resort = fine->is_last_resort,
                                .coarse.arena = coarsener.arena};
  PetscFunctionReturn(0);
}

/* With the coarsener that the level has kept, or else with the given one. */
static PetscErrorCode TryToSelect(const Builder *b, Level *level, LevelSetup *fine, Coarsener coarsener)
{
  CoarseningOutcome outcome = STALE;

  PetscFunctionBegin;
  while (outcome == STALE) {
    if (!fine->depth) b->h->kept = level->transfer ? KEPT_COARSENING : KEPT_NOTHING;
    if (!level->transfer) PetscCall(CreateTransfer(b, level, fine, coarsener));
    Coarsener *chosen = &level->transfer->coarsener;
    PetscCall(chosen->type->select(chosen, fine, &outcome));
    if (outcome != COARSENED) PetscCall(DropTransfer(level));
  }
  PetscFunctionReturn(0);
}

/* Tries the prescribed coarsener, the usual one, and as a last resort aggregation of all couplings. Leaves the level
   with no transfer if it cannot be coarsened, or needs no coarser one. */
static PetscErrorCode SelectCoarseUnknowns(Builder *b, Level *level, LevelSetup *fine)
{
  bool suffices = false;

  PetscFunctionBegin;
  if (b->prescribed.type) PetscCall(TryToSelect(b, level, fine, b->prescribed));
  if (b->prescribed.type && level->transfer) PetscFunctionReturn(0);
  b->prescribed.type = NULL;
  fine->is_last_resort |= level->transfer && level->transfer->is_last_resort;
  if (!fine->is_last_resort) {
    PetscCall(TryToSelect(b, level, fine, (Coarsener){.type = b->h->coarsener}));
    if (level->transfer || b->h->coarse_solver.ksp) PetscFunctionReturn(0);
    PetscCall(SmoothingSuffices(fine, &suffices));
    fine->is_last_resort = !suffices;
  }
  if (fine->is_last_resort) PetscCall(TryToSelect(b, level, fine, (Coarsener){.type = &aggregation_coarsener}));
  PetscFunctionReturn(0);
}

/* Stores P and R for the cycle, or with t the transposes of R and P for the cycle's transpose. It frees P. */
static PetscErrorCode StoreTransfers(const Hierarchy *h, Transfer *transfer, bool t, CsrMatrix *p, CsrMatrix *r,
                                     const LevelSetup *fine, const LevelSetup *coarse)
{
  Scaling up = {.left = fine->scale.data, .invert_left = true};
  Scaling down = {.left = coarse->scale.data, .invert_right = true};

  PetscFunctionBegin;
  PetscCall(CsrUseHalo(transfer->arena, &transfer->interpolation_halo[t], p));
  PetscCall(CsrUseHalo(transfer->arena, &transfer->restriction_halo[t], r));
  PetscCall(HaloExtend(fine->arena, p->halo, coarse->scale.data, &up.right));
  PetscCall(HaloExtend(fine->arena, r->halo, fine->scale.data, &down.right));
  SellStore(transfer->arena, h->numbers, p, &up, h->options.precision, &transfer->interpolation[t]);
  CsrReleaseColumns(fine->arena, p);
  CsrReleaseValues(fine->arena, p);
  SellStore(transfer->arena, h->numbers, r, &down, h->options.precision, &transfer->restriction[t]);
  transfer->interpolation[t].phase = transfer->restriction[t].phase = "level";
  transfer->interpolation[t].level = fine->depth;
  transfer->restriction[t].level = coarse->depth;
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeTransfers(const Builder *b, Transfer *t, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r,
                                    LevelSetup *coarse)
{
  Hierarchy *h = b->h;
  const bool keeps = h->keeps_splittings && h->options.reuses_interpolation;

  PetscFunctionBegin;
  PetscCall(ArenaClose(&t->kept.arena));
  if (keeps) PetscCall(KeptTransfersBegin(t->arena, fine, &t->kept));
  t->coarse.layout = t->coarsener.coarse;
  coarse->is_last_resort = fine->is_last_resort;
  r->rows = NULL;
  PetscCall(t->coarsener.type->transfers(&t->coarsener, fine, p, r, coarse));
  t->has_own_restriction = r->rows != NULL;
  if (!fine->depth && CopiesInput(b)) PetscCall(ClearFinest(h));
  VectorFree(fine->arena, &fine->diagonal);
  VectorFree(fine->arena, &fine->inv_sqrt_diag);
  PetscCall(CsrUseHalo(t->arena, &t->interpolation_halo[0], p));
  if (!t->has_own_restriction) PetscCall(CsrTranspose(fine->arena, p, r));
  PetscCall(CsrUseHalo(t->arena, &t->restriction_halo[0], r));
  if (keeps) PetscCall(KeptTransfersStore(p, r, coarse, &t->kept));
  PetscFunctionReturn(0);
}

/* Memory peaks here, so all is freed as early as can be. Below the finest level there is more room, and batches would
   leave a GPU idle. */
static PetscErrorCode Coarsen(const Builder *b, Level *level, LevelSetup *fine, LevelSetup *coarse)
{
  Hierarchy *h = b->h;
  Transfer *t = level->transfer;
  Coarsener *coarsener = &t->coarsener;
  CsrMatrix p, r, p_transposed, r_transposed;

  PetscFunctionBegin;
  PetscCall(b->recalls ? KeptTransfersRecall(&t->kept, &p, &r, coarse) : MakeTransfers(b, t, fine, &p, &r, coarse));
  const bool may_batch = !fine->depth && coarsener->skips_long_rows && !coarsener->type->uses_modes;
  if (b->recalls && !fine->depth && CopiesInput(b)) PetscCall(ClearFinest(h));
  if (!coarsener->skips_long_rows) fine->dense_row_limit = INT_MAX;
  PetscCall(GalerkinProduct(coarsener->keeps_patterns || t->kept.arena ? t->arena : NULL, &t->galerkin, may_batch, &r,
                            &p, fine, coarse));
  PetscCall(InspectLevel(h, &t->coarse, coarse, NULL));
  if (h->failure) PetscFunctionReturn(0);

  if (t->has_own_restriction && h->has_transpose) {
    PetscCall(CsrTranspose(fine->arena, &p, &p_transposed));
    PetscCall(CsrTranspose(fine->arena, &r, &r_transposed));
    PetscCall(StoreTransfers(h, t, true, &r_transposed, &p_transposed, fine, coarse));
  }
  PetscCall(StoreTransfers(h, t, false, &p, &r, fine, coarse));
  if (t->has_own_restriction) PetscFunctionReturn(0);
  t->interpolation[1] = t->interpolation[0];
  t->restriction[1] = t->restriction[0];
  PetscFunctionReturn(0);
}

static DirectSolve ChooseDirectSolve(const Hierarchy *h, int64_t rows, bool is_last)
{
  if (h->coarse_solver.ksp) return is_last || rows <= h->options.coarse_rows ? SOLVED_IN_PETSC : NOT_SOLVED;
  return rows <= MAX_DENSE_ROWS ? SOLVED_DENSELY : NOT_SOLVED;
}

/* The last levels are all latency, and a solid's lose much of its bending. So a hierarchy stops at the first level
   whose inverse costs little beside the rest of the set-up. */
static PetscErrorCode TryToInvert(Builder *b, Level *level, const LevelSetup *setup)
{
  const Hierarchy *h = b->h;
  const AmgOptions *o = &h->options;
  const double affordable =
      o->dense_rows >= 0 ? (double)o->dense_rows : cbrt(o->dense_work * (double)h->finest.entries);
  const bool may_be_definite =
      !h->is_unsymmetric && !h->has_both_signs && !b->inputs->is_singular && !b->is_not_definite && !level->null_modes;
  bool is_inverted = false;

  PetscFunctionBegin;
  if (level->direct || h->coarse_solver.ksp || !setup->depth || !may_be_definite || level->layout->holders > 1 ||
      (double)level->layout->size > fmin(affordable, MAX_DEFINITE_ROWS))
    PetscFunctionReturn(0);
  PetscCall(InvertIfDefinite(h->numbers, setup, o->rounding, &level->dense[0], &is_inverted));
  b->is_not_definite = !is_inverted;
  if (is_inverted) level->direct = SOLVED_DENSELY;
  if (is_inverted) PetscCall(DropTransfer(level));
  PetscFunctionReturn(0);
}

/* To save memory a level is stored after its coarsening, unless it is needed before: for the spectrum, or to be timed.
 */
static PetscErrorCode BuildLevel(Builder *b, Level *level, LevelSetup *fine, LevelSetup *coarse)
{
  Hierarchy *h = b->h;
  const bool is_last = coarse->depth == h->options.max_levels;
  const Smoother smoother = ChooseSmoother(h, level);
  const bool stores_first = h->coarsener->uses_radius || smoother.type->setup || b->inputs->is_timed;

  PetscFunctionBegin;
  level->direct = ChooseDirectSolve(h, level->layout->size, is_last);
  memset(level->dense, 0, sizeof level->dense);
  PetscCall(TryToInvert(b, level, fine));
  level->smoother[PRE] = smoother;
  ChooseSteps(h, level);
  if (stores_first) PetscCall(StoreLevel(h, level, fine));
  level->correction = fine->depth || level->direct ? (Correction){.setup = NULL} : b->inputs->correction;
  if (level->correction.setup) {
    PetscCall(level->correction.setup(level->correction.context, h->scales, fine, level->a));
    PetscCall(DropTransfer(level));
  } else if (!level->direct && !is_last) {
    LevelSetup coarsening = *fine;
    PetscCall(ArenaOpen(fine->arena, &coarsening.arena));
    PetscCall(ArenaOpen(h->numbers, &coarse->arena));
    b->recalls &= level->transfer && level->transfer->kept.arena;
    if (b->recalls) PetscCall(KeptTransfersSuit(&level->transfer->kept, &coarsening, &b->recalls));
    if (b->recalls && !fine->depth) h->kept = KEPT_INTERPOLATION;
    if (!b->recalls) PetscCall(SelectCoarseUnknowns(b, level, &coarsening));
    if (level->transfer) PetscCall(Coarsen(b, level, &coarsening, coarse));
    PetscCall(ArenaClose(&coarsening.arena));
  }
  const bool has_stalled = h->coarse_solver.ksp && !level->direct && !level->transfer;
  if (has_stalled) level->direct = SOLVED_IN_PETSC;
  if ((!stores_first || has_stalled) && (fine->depth || !CopiesInput(b))) PetscCall(StoreLevel(h, level, fine));
  ChooseSteps(h, level);
  PetscFunctionReturn(0);
}

PetscErrorCode BuildLevels(Hierarchy *h, const AmgInputs *inputs, LevelSetup *fine, bool may_recall)
{
  Builder b = {.h = h, .inputs = inputs, .recalls = may_recall};
  const SellMatrix *exact = NULL;

  PetscFunctionBegin;
  if (h->finest.transfer && h->coarsener != h->coarsened_by) PetscCall(DropTransfer(&h->finest));
  h->coarsened_by = h->coarsener;
  if (inputs->prescribe && !h->failure) PetscCall(inputs->prescribe(inputs->context, &b.prescribed));
  for (Level *level = &h->finest; !h->failure && level; level = Coarser(level)) {
    LevelSetup coarse = {.depth = fine->depth + 1};
    fine->may_raise_threshold = h->options.may_raise_threshold;
    fine->is_small = 10 * fine->entries < h->finest.entries;
    fine->energy_steps = h->options.energy_steps ? h->options.energy_steps : fine->is_small ? MANY_ENERGY_STEPS : 1;
    fine->threshold = HierarchyThreshold(h);
    fine->aggressive_levels = h->options.aggressive_levels;
    if (h->coarsener == &advective_coarsener) fine->aggressive_levels = PetscMax(fine->aggressive_levels, 0);
    fine->is_unsymmetric = h->is_unsymmetric;
    fine->keeps_splitting = h->keeps_splittings;
    PetscCall(BuildLevel(&b, level, fine, &coarse));
    PetscCall(ArenaClose(&fine->arena));
    if (!fine->depth && inputs->drop_csr) PetscCall(inputs->drop_csr(inputs->context, &exact));
    *fine = coarse;
  }
  if (!h->failure && CopiesInput(&b)) PetscCall(CopyInput(h, exact));
  PetscFunctionReturn(0);
}

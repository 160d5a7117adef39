/* A hierarchy's life: what a set-up keeps of the last one, and what it makes anew. */
#include "hierarchy.h"
#include "advection.h"
#include "equilibration.h"
#include "lag.h"
#include "mat/import/split.h"
#include "setup.h"
#include "sys/log.h"
#include "vec/batch.h"

static void Widen(Level *level, const Halo *reader)
{
  FOR_PARTS (level->layout->team, p)
    if (reader) level->width[p] = PetscMax(level->width[p], reader->width[p]);
}

static void FindWidths(Hierarchy *h)
{
  for (Level *level = &h->finest; level; level = Coarser(level)) memset(level->width, 0, sizeof level->width);
  for (Level *level = &h->finest; level; level = Coarser(level))
    for (int t = 0; t < 2; t++) {
      Widen(level, level->halo[t]);
      Widen(level, level->dense[t].inverse.halo);
      if (level->transfer) Widen(level, level->transfer->restriction_halo[t]);
      if (level->transfer) Widen(Coarser(level), level->transfer->interpolation_halo[t]);
    }
}

static DVec CreateVector(const Hierarchy *h, const Level *level, const int width[], VectorKind kind)
{
  return kind > FP64 ? BatchCreate(h->numbers, level->layout, width, kind == KindOfBatch(FP32) ? FP32 : FP64)
                     : VectorCreate(h->numbers, level->layout, width, (Precision)kind);
}

/* Those that the level's smoothers need, and that it lacks. */
static void CreateWorkVectors(const Hierarchy *h, Level *level, VectorKind kind)
{
  const bool relaxes = level->smoother[PRE].type->relax || level->smoother[POST].type->relax;
  DVec *work = level->vectors[kind].work;
  for (int k = 0; k < (relaxes ? SWEEP_VECTORS : 2); k++)
    if (!work[k].layout) work[k] = CreateVector(h, level, level->width, kind);
}

static void CreateVectors(Hierarchy *h, VectorKind kind)
{
  h->out[kind] = CreateVector(h, &h->finest, NULL, kind);
  for (Level *level = &h->finest; level; level = Coarser(level)) {
    level->vectors[kind] = (LevelVectors){.b = CreateVector(h, level, level->width, kind)};
    CreateWorkVectors(h, level, kind);
  }
}

PetscErrorCode HierarchyCreateVectors(Hierarchy *h, VectorKind kind)
{
  PetscFunctionBegin;
  if (h->out[kind].layout) PetscFunctionReturn(0);
  h->ready = false;
  CreateVectors(h, kind);
  PetscCall(TeamCheck(h->numbers->team));
  h->ready = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode ClearLevels(Hierarchy *h)
{
  PetscFunctionBegin;
  h->probed = NULL;
  h->finest_slices = NULL;
  for (VectorKind kind = 0; kind < VECTOR_KINDS; kind++) h->out[kind].layout = NULL;
  PetscCall(ArenaClose(&h->numbers));
  PetscCall(ArenaOpen(h->finest.arena, &h->numbers));
  PetscCall(ClearFinest(h));
  PetscFunctionReturn(0);
}

/* By their products with noise, which the same modes repeat to the last bit. */
static PetscErrorCode HashModes(const LevelSetup *fine, double *hash)
{
  PetscFunctionBegin;
  *hash = 0;
  if (!fine->has_given_modes) PetscFunctionReturn(0);
  DVec noise = LevelVector(fine, false);
  PetscCall(VectorRandomize(&noise, 0, NULL));
  for (int m = 0; m < fine->modes.columns; m++) {
    const DVec mode = VectorColumn(&fine->modes, m);
    DotProducts dots = {.u = &noise};
    PetscCall(VectorDots(&mode, &dots));
    *hash += (m + 1) * dots.y_dot_u;
  }
  VectorFree(fine->arena, &noise);
  PetscFunctionReturn(0);
}

/* The hierarchy has a layout and a halo of its own, since it may outlive the matrix's. */
static PetscErrorCode OpenFinest(Hierarchy *h, const AmgInputs *inputs, LevelSetup *fine)
{
  PetscFunctionBegin;
  *fine = (LevelSetup){.a = inputs->a, .positions = inputs->positions};
  fine->a.rows = fine->a.columns = h->finest.layout;
  PetscCall(ArenaOpen(h->finest.arena, &h->scales));
  PetscCall(ArenaOpen(h->scales, &fine->arena));
  memset(h->graph, 0, sizeof h->graph);
  h->scalars = ScalarsCreate(h->scales);
  fine->magnitude = LevelVector(fine, false);
  fine->has_given_modes = h->options.coarsener->uses_modes && inputs->modes.columns;
  if (fine->has_given_modes) fine->modes = inputs->modes;
  else if (h->options.coarsener->uses_modes) UseComponentModes(h->finest.layout, fine);
  PetscCall(HashModes(fine, &h->modes_hash));
  PetscCall(EquilibrateFinest(h, fine, !inputs->prescribe && !inputs->keeps_units));
  PetscCall(ChooseCoarsener(h, fine));
  PetscFunctionReturn(0);
}

/* New modes call for new interpolations, and a loss of symmetry for other smoothers. */
static PetscErrorCode Build(Hierarchy *h, const AmgInputs *inputs, bool has_same_method, bool may_lag)
{
  const double modes_hash = h->modes_hash;
  const bool was_unsymmetric = h->is_unsymmetric, had_tight_nodes = h->has_tight_nodes;
  bool lags = false;
  LevelSetup fine;

  PetscFunctionBegin;
  if (!may_lag) PetscCall(ClearLevels(h));
  PetscCall(OpenFinest(h, inputs, &fine));
  const bool is_alike = has_same_method && !h->failure && h->is_unsymmetric == was_unsymmetric &&
                        h->modes_hash == modes_hash && h->coarsener == h->coarsened_by &&
                        h->has_tight_nodes == had_tight_nodes;
  if (may_lag && is_alike) PetscCall(LagTry(h, &fine, &lags));
  if (lags) {
    h->kept = KEPT_COARSE_LEVELS;
    PetscCall(RenewFinest(h, inputs, &fine));
    for (VectorKind kind = 0; kind < VECTOR_KINDS; kind++)
      if (h->out[kind].layout) CreateWorkVectors(h, &h->finest, kind);
  } else {
    if (may_lag) PetscCall(ClearLevels(h));
    PetscCall(BuildLevels(h, inputs, &fine, is_alike && h->options.reuses_interpolation));
    if (!h->failure) FindWidths(h);
    if (!h->failure) CreateVectors(h, h->options.precision);
  }
  PetscCall(ArenaClose(&fine.arena));
  PetscCall(TeamCheck(h->numbers->team));
  PetscFunctionReturn(0);
}

static bool CanLag(const Hierarchy *h, const AmgOptions *options, KSP coarse_solver)
{
  return options->lag > 0 && !h->has_transpose && !coarse_solver;
}

/* Levels that have been damaged must not be kept, and get a new checksum. */
PetscErrorCode HierarchyMakeRoom(Hierarchy *h, bool reuse)
{
  PetscFunctionBegin;
  if (reuse && h->ready && !h->is_prescribed) {
    Team *team = h->numbers->team;
    PetscCall(
        AllTrue(team->comm, ChecksumAudit(team, HierarchyArrays, h, &h->checksum, AUDIT_COMPARE), &h->is_reusable));
  }
  h->ready = false;
  if (!h->is_reusable) PetscCall(HierarchyReset(h));
  else if (CanLag(h, &h->options, h->coarse_solver.ksp) && h->finest.transfer) PetscCall(LagBegin(h));
  else PetscCall(ClearLevels(h));
  PetscCall(ArenaClose(&h->scales));
  PetscFunctionReturn(0);
}

static bool CoarsensAlike(const AmgOptions *a, const AmgOptions *b)
{
  return a->coarsener == b->coarsener && a->precision == b->precision && a->threshold == b->threshold &&
         a->rounding.noise == b->rounding.noise && a->max_levels == b->max_levels &&
         a->aggressive_levels == b->aggressive_levels && a->coarse_rows == b->coarse_rows &&
         a->may_raise_threshold == b->may_raise_threshold && a->dense_rows == b->dense_rows &&
         a->dense_work == b->dense_work;
}

/* The splittings take up to four fifths of the matrix's memory. So they are kept only with memory to spare and,
   where levels can lag, only once new values have been too far off for that. */
PetscErrorCode HierarchySetUp(Hierarchy *h, const AmgInputs *inputs, const AmgOptions *options, bool reuse)
{
  const Layout *rows = inputs->a.rows;
  const bool can_lag = CanLag(h, options, inputs->coarse_solver), can_reuse = reuse && !inputs->prescribe;
  const bool reuses = can_reuse && h->is_reusable && h->coarse_solver.ksp == inputs->coarse_solver &&
                      h->pattern == inputs->pattern && h->mode_count == inputs->modes.columns &&
                      CoarsensAlike(&h->options, options);

  PetscFunctionBegin;
  if (!reuses) {
    Layout *layout;
    PetscCall(HierarchyReset(h));
    PetscCall(ArenaCreate(rows->team, &h->finest.arena));
    PetscCall(LayoutReblock(h->finest.arena, rows, rows->block, &layout));
    h->finest.layout = layout;
  }
  const bool has_same_method = h->options.energy_steps == options->energy_steps;
  const bool may_lag = can_lag && h->probed && (!h->is_unsymmetric || h->options.advection == options->advection) &&
                       h->options.degree == options->degree && h->options.coarse_smoother == options->coarse_smoother;
  if (!h->keeps_splittings && (reuses || (can_reuse && !can_lag)))
    PetscCall(HasMemoryToSpare(&inputs->a, &h->keeps_splittings));
  h->ready = h->is_reusable = h->checksum.is_taken = false;
  h->kept = KEPT_NOTHING;
  h->options = *options;
  h->coarse_solver.ksp = inputs->coarse_solver;
  h->coarse_solver.is_singular = inputs->is_singular;
  h->pattern = inputs->pattern;
  h->mode_count = inputs->modes.columns;
  h->is_prescribed = inputs->prescribe != NULL;
  PetscCall(PetscLogEventBegin(events.set_up, 0, 0, 0, 0));
  const PetscErrorCode error = Build(h, inputs, has_same_method, may_lag);
  PetscCall(PetscLogEventEnd(events.set_up, 0, 0, 0, 0));
  if (error) PetscCall(HierarchyReset(h));
  PetscCall(error);
  h->ready = !h->failure;
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyReset(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&h->finest.arena));
  PetscCall(CoarseSolverReset(&h->coarse_solver));
  *h = (Hierarchy){.has_transpose = h->has_transpose};
  PetscFunctionReturn(0);
}

bool HierarchyHasFaintModes(const Hierarchy *h)
{
  const Level *level = &h->finest;
  while (level && !level->has_faint_modes) level = Coarser(level);
  return level != NULL;
}

void HierarchyArrays(const void *owner, Visitor *visitor)
{
  const Hierarchy *h = owner;
  VisitVector(visitor, &h->scale_in);
  if (HasTwoScales(h)) VisitVector(visitor, &h->scale_out);
  for (const Level *level = &h->finest; level; level = Coarser(level)) {
    for (Side side = PRE; side <= POST && !level->direct; side++) {
      const Smoother *s = &level->smoother[side];
      if (s->type->arrays && (side == PRE || s->data != level->smoother[PRE].data)) s->type->arrays(s, visitor);
    }
    if (level->correction.arrays) level->correction.arrays(level->correction.context, visitor);
    for (int t = 0; t <= h->has_transpose; t++) {
      if (level->direct == NOT_SOLVED) VisitSell(visitor, &level->a[t]);
      if (level->direct == SOLVED_DENSELY) VisitCsr(visitor, &level->dense[t].inverse);
      if (!level->transfer || !level->transfer->interpolation_halo[t]) continue;
      VisitSell(visitor, &level->transfer->interpolation[t]);
      VisitSell(visitor, &level->transfer->restriction[t]);
    }
  }
}

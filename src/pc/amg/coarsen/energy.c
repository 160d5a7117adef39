/* backend/kernels/amg/interpolation.h has the arithmetic. */
#include "energy.h"
#include "pc/smoother/smoother.h"
#include "pc/smoother/spectrum.h"

static PetscErrorCode ApplyBlocks(void *inverse, const DVec *x, const DVec *y, DotProducts *dots)
{
  const DVec *w = inverse;
  FOR_PARTS (y->layout->team, p)
    RUN(y->layout->team, p, Relax, y->layout->count[p], .precision = y->precision, .y = y->at[p], .inverse = w->at[p],
        .r = x->at[p], .factor = 1, .block = w->columns);
  return dots ? VectorDots(y, dots) : 0;
}

static PetscErrorCode ExpandPattern(const LevelSetup *fine, const EnergyInputs *inputs, CsrMatrix *m)
{
  Team *team = fine->arena->team;
  const CsrMatrix *reach = inputs->reach;
  const int block = fine->a.rows->block, count = inputs->coarse_modes->columns;
  Pattern pattern = {.arena = fine->arena};

  PetscFunctionBegin;
  CsrBegin(fine->a.rows, inputs->tentative->columns, &pattern, m);
  FOR_PARTS (team, p)
    RUN(team, p, ExpandedLength, m->part[p].rows, .p = m->part[p], .reach = reach->part[p], .block = block,
        .count = count);
  CsrAllocate(fine->arena, &pattern, m);
  FOR_PARTS (team, p) {
    PetscCall(ExpandIndices(fine->arena, p, &reach->ghosts, m->columns, &m->ghosts));
    m->part[p].columns += m->ghosts.count[p];
    RUN(team, p, ExpandNodes, m->part[p].rows, .p = m->part[p], .reach = reach->part[p], .block = block,
        .count = count);
  }
  PetscFunctionReturn(0);
}

/* c = a b on c's pattern. `copy` gets b on that pattern, if it has arrays. */
static PetscErrorCode MultiplyMasked(Arena *arena, const CsrMatrix *a, const CsrMatrix *b, const CsrMatrix *c,
                                     PartArrays copy)
{
  const int count = c->columns->block;
  SpGEMMPlan plan;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(SpGEMMBegin(work, a, b, &plan));
  FOR_PARTS (work->team, p) {
    const int runs = c->ghosts.count[p] / count;
    const Indices *listed = &plan.numbering.listed;
    PetscInt *sorted, run;
    int *ghost;
    PetscCall(HOST_ARRAY(work, runs, &ghost));
    PetscCall(HOST_ARRAY(work, runs, &sorted));
    for (int g = 0; g < runs; g++) {
      ghost[g] = -1;
      sorted[g] = (PetscInt)(c->ghosts.index[p][(size_t)g * count] / count);
    }
    for (int l = 0; l < listed->count[p]; l++) {
      if (listed->index[p][l] % count) continue;
      PetscCall(PetscFindInt((PetscInt)(listed->index[p][l] / count), runs, sorted, &run));
      if (run >= 0) ghost[run] = b->part[p].owned + l;
    }
    RUN(work->team, p, MaskedProduct, c->part[p].rows, .c = c->part[p], .f = plan.part[p],
        .ghost = ArenaUpload(work, p, ghost, runs, sizeof *ghost), .copy = copy.at[p], .block = b->rows->block,
        .count = count);
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* A B, for the level's modes B. */
static PetscErrorCode MultiplyModes(Arena *work, const LevelSetup *fine, DVec *product)
{
  const CsrMatrix *a = &fine->a;
  DVec modes;

  PetscFunctionBegin;
  PetscCall(VectorWithGhosts(work, a->halo, &fine->modes, &modes));
  *product = VectorCreateColumns(work, a->rows, NULL, FP64, modes.columns);
  FOR_PARTS (work->team, p)
    RUN(work->team, p, ModeProducts, a->part[p].rows, .a = a->part[p], .modes = modes.at[p], .product = product->at[p],
        .count = modes.columns, .width = modes.stride[p]);
  VectorFree(work, &modes);
  PetscFunctionReturn(0);
}

/* Where Lanczos cannot be used, W is l1-Jacobi's, which the level's scale has made the identity. */
PetscErrorCode MinimiseEnergy(const LevelSetup *fine, const EnergyInputs *inputs, CsrMatrix *m)
{
  Team *team = fine->arena->team;
  const CsrMatrix *a = &fine->a;
  const bool has_blocks = fine->stored && !fine->is_unsymmetric;
  const int block = a->rows->block, steps = has_blocks ? fine->energy_steps : 1;
  DVec inverse = *inputs->inverse, coarse_modes = {.layout = NULL}, target = {.layout = NULL};
  Spectrum spectrum = {0, 0};
  PartArrays step = {{NULL}}, values = {{NULL}};
  Halo *halo = NULL;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ExpandPattern(fine, inputs, m));
  PetscCall(ArenaOpen(fine->arena, &work));
  if (has_blocks)
    PetscCall(EstimateSpectrum(work, a->rows, fine->stored, &(LinOp){ApplyBlocks, &inverse, NULL}, false, &spectrum));
  const Smoother chebyshev = {.uses_chebyshev = true, .radius = RadiusOf(spectrum)};
  CsrMatrix gradient = *m;
  CsrCreateValues(work, &gradient);
  FOR_PARTS (team, p) values.at[p] = m->part[p].values;
  if (steps > 1) step = CsrEntryArrays(work, m, sizeof(double));
  if (inputs->is_filtered) PetscCall(MultiplyModes(work, fine, &target));
  if (inputs->is_filtered || steps > 1) {
    PetscCall(CsrUseHalo(work, &halo, &gradient));
    PetscCall(VectorWithGhosts(work, halo, inputs->coarse_modes, &coarse_modes));
  }
  for (int k = 0; k < steps; k++) {
    const SmootherStep now = SmootherStepAt(&chebyshev, k ? k - 1 : 0); /* it starts anew under the constraint */
    PetscCall(MultiplyMasked(work, a, k ? m : inputs->tentative, &gradient, k ? (PartArrays){{NULL}} : values));
    FOR_PARTS (team, p) {
      if (k || inputs->is_filtered)
        RUN(team, p, ConstrainRows, a->part[p].rows / block, .x = gradient.part[p], .modes = coarse_modes.at[p],
            .target = k ? NULL : target.at[p], .block = block, .count = coarse_modes.columns,
            .width = coarse_modes.stride[p]);
      RUN(team, p, LowerEnergy, a->part[p].rows, .p = m->part[p], .a = a->part[p], .gradient = gradient.part[p].values,
          .scale = fine->scale.at[p], .inverse = has_blocks ? inverse.at[p] : NULL, .step = step.at[p],
          .momentum = k > 1 ? now.momentum : 0, .weight = now.weight, .is_unsymmetric = fine->is_unsymmetric,
          .block = block, .dense_row_limit = fine->dense_row_limit);
    }
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

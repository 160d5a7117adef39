/* The inverse of a last level of hundreds or thousands of rows. backend/kernels/amg/dense.h has the arithmetic. */
#include "dense.h"

static void InvertPart(Arena *arena, Arena *work, const LevelSetup *setup, int p, Csr *inverse)
{
  Team *team = arena->team;
  const int rows = setup->a.part[p].rows, n = (rows + PANEL - 1) / PANEL * PANEL;
  InvertPivotArgs k = {.pivot = {.rows = 1,
                                 .nnz = PANEL * PANEL,
                                 .values = ArenaAllocate(work, p, (int64_t)PANEL * PANEL, sizeof(double))},
                       .m = ArenaAllocate(work, p, (int64_t)n * n, sizeof(double)),
                       .across = ArenaAllocate(work, p, (int64_t)n * PANEL, sizeof(double)),
                       .down = ArenaAllocate(work, p, (int64_t)n * PANEL, sizeof(double)),
                       .n = n};
  *inverse = CsrPartCreate(arena, p, rows, rows, rows * rows);
  Zero(team, p, inverse->rowptr, sizeof(int));
  Zero(team, p, k.m, sizeof(double) * n * n);
  RUN(team, p, DenseFill, n, .a = setup->a.part[p], .scale = setup->scale.at[p], .magnitude = setup->magnitude.at[p],
      .m = k.m, .n = n);
  for (; k.first < n; k.first += PANEL) {
    TeamRun(team, p, KERNEL_InvertPivot, 1, &k);
    TeamRun(team, p, KERNEL_ScalePanel, n * PANEL, &k);
    TeamRun(team, p, KERNEL_EliminatePanel, n / TILE_ROWS * (n / TILE_COLUMNS), &k);
  }
  RUN(team, p, DenseResult, rows * rows, .inverse = *inverse, .m = k.m, .scale = setup->scale.at[p],
      .magnitude = setup->magnitude.at[p], .n = n);
}

/* The inverse's trace is at least 1 / the least eigenvalue, and seldom much more. Near the noise, only the singular
   values of a smaller level can tell a null mode from a faint one. */
PetscErrorCode InvertIfDefinite(Arena *arena, const LevelSetup *setup, Rounding rounding, DenseInverse *result,
                                bool *is_inverted)
{
  const double least_eigenvalue = 1e-11;
  CsrMatrix inverse = {.rows = setup->a.rows, .columns = setup->a.rows};
  double trace[SUMS];
  Halo *halo = NULL;
  Arena *kept, *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &kept));
  PetscCall(ArenaOpen(kept, &work));
  FOR_PARTS (arena->team, p) InvertPart(kept, work, setup, p, &inverse.part[p]);
  PetscCall(TeamSum(arena->team, trace));
  *is_inverted = trace[0] > 0 && trace[0] * least_eigenvalue < 1;
  PetscCall(ArenaClose(*is_inverted ? &work : &kept));
  if (!*is_inverted) PetscFunctionReturn(0);
  PetscCall(CsrUseHalo(kept, &halo, &inverse));
  *result = (DenseInverse){
      .inverse = inverse, .has_faint_modes = trace[0] * rounding.faint > 1, .has_soft_modes = trace[0] * SOFT > 1};
  PetscFunctionReturn(0);
}

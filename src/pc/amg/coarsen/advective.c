/* Petrov-Galerkin coarsening, for advection. P is the classical interpolation for A, which looks upstream. R is the
   transpose of the one for A', which looks downstream, and so comes near the ideal restriction [-A_cf A_ff^-1, I] as P
   does the ideal interpolation (Manteuffel and Southworth, 2019). Without advection it is the classical method.

   Each function of a coupled system interpolates from itself alone. */
#include "classical.h"

/* The level as the classical method is to see it. Its matrix is new if that has functions. */
static PetscErrorCode SeparateFunctions(LevelSetup *fine, LevelSetup *seen)
{
  Team *team = fine->arena->team;
  PartArrays function;

  PetscFunctionBegin;
  *seen = *fine;
  seen->keeps_splitting = false;
  if (!fine->functions.layout) PetscFunctionReturn(0);
  PetscCall(HaloExtend(fine->arena, fine->a.halo, fine->functions.data, &function));
  CsrCreateValues(fine->arena, &seen->a);
  FOR_PARTS (team, p)
    RUN(team, p, KeepOwnFunction, fine->a.part[p].rows, .a = fine->a.part[p], .function = function.at[p],
        .value = seen->a.part[p].values);
  PetscFunctionReturn(0);
}

static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  LevelSetup seen;

  PetscFunctionBegin;
  *outcome = STALE;
  if (coarsener->data) PetscFunctionReturn(0);
  PetscCall(SeparateFunctions(fine, &seen));
  PetscCall(classical_coarsener.select(coarsener, &seen, outcome));
  if (fine->functions.layout) CsrReleaseValues(fine->arena, &seen.a);
  if (fine->functions.layout && !coarsener->remark) coarsener->remark = "levels coarsened by function";
  fine->coarse_threshold = seen.coarse_threshold;
  PetscFunctionReturn(0);
}

static PetscErrorCode Restrict(const Coarsener *coarsener, const LevelSetup *seen, CsrMatrix *r)
{
  LevelSetup adjoint = *seen;
  Halo *halo = NULL;
  CsrMatrix p;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(seen->arena, &adjoint.arena));
  PetscCall(CsrTranspose(adjoint.arena, &seen->a, &adjoint.a));
  PetscCall(CsrUseHalo(adjoint.arena, &halo, &adjoint.a));
  PetscCall(InterpolateClassically(coarsener, &adjoint, &p));
  PetscCall(CsrTranspose(seen->arena, &p, r));
  PetscCall(ArenaClose(&adjoint.arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode HandOnFunctions(const LevelSetup *fine, CsrMatrix r, LevelSetup *coarse)
{
  Team *team = fine->arena->team;
  PartArrays function;
  Halo *halo = NULL;

  PetscFunctionBegin;
  PetscCall(CsrUseHalo(fine->arena, &halo, &r));
  PetscCall(HaloExtend(fine->arena, halo, fine->functions.data, &function));
  coarse->functions = VectorCreate(coarse->arena, r.rows, NULL, FP64);
  FOR_PARTS (team, p)
    RUN(team, p, CoarseFunction, r.part[p].rows, .restriction = r.part[p], .fine = function.at[p],
        .coarse = coarse->functions.at[p]);
  PetscFunctionReturn(0);
}

static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse)
{
  LevelSetup seen;

  PetscFunctionBegin;
  PetscCall(SeparateFunctions(fine, &seen));
  PetscCall(Restrict(coarsener, &seen, r));
  PetscCall(classical_coarsener.transfers(coarsener, &seen, p, r, coarse));
  if (!fine->functions.layout) PetscFunctionReturn(0);
  CsrReleaseValues(fine->arena, &seen.a);
  PetscCall(HandOnFunctions(fine, *r, coarse));
  PetscFunctionReturn(0);
}

const CoarsenerType advective_coarsener = {
    .name = "advective", .select = Select, .transfers = Transfers, .threshold = 0.25, .degree = 2, .usual_length = 100};

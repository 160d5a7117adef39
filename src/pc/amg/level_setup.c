#include "level_setup.h"

DVec LevelVector(const LevelSetup *setup, bool has_ghosts)
{
  return VectorCreate(setup->arena, setup->a.rows, has_ghosts ? setup->a.halo->width : NULL, FP64);
}

PetscErrorCode RelaxOnZero(const LevelSetup *setup, int sweeps, bool stays_positive, DVec *v)
{
  Team *team = setup->arena->team;
  const CsrMatrix *a = &setup->a;
  DVec next = LevelVector(setup, true);

  PetscFunctionBegin;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    const DVec last = *v;
    FOR_PARTS (team, p)
      RUN(team, p, SmoothGuess, a->part[p].rows, .a = a->part[p], .scale = setup->scale.at[p], .v = last.at[p],
          .next = next.at[p], .stays_positive = stays_positive);
    PetscCall(VectorExchange(a->halo, &next));
    *v = next;
    next = last;
  }
  VectorFree(setup->arena, &next);
  PetscFunctionReturn(0);
}

/* Noise falls geometrically there. Where there are smooth errors it falls like sweeps^(-dimensions / 4), so by less
   than half when the sweeps double. Void rows get no noise. */
PetscErrorCode SmoothingSuffices(const LevelSetup *setup, bool *suffices)
{
  enum { SWEEPS_IN_ROUND = 4, ROUNDS = 8 };
  const double vanished = 1e-3, geometric = 0.35;
  DVec v = LevelVector(setup, true);
  double norm[ROUNDS + 1];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(&v, 0, &setup->inv_sqrt_diag));
  PetscCall(VectorExchange(setup->a.halo, &v));
  *suffices = false;
  for (int round = 0; round <= ROUNDS && !*suffices; round++) {
    if (round) PetscCall(RelaxOnZero(setup, SWEEPS_IN_ROUND, false, &v));
    PetscCall(VectorNorm(&v, &norm[round]));
    *suffices = norm[round] <= vanished * norm[0] || (round == ROUNDS && norm[round] <= geometric * norm[round / 2]);
  }
  VectorFree(setup->arena, &v);
  PetscFunctionReturn(0);
}

void SetComponentModes(const DVec *modes)
{
  const Layout *layout = modes->layout;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, ComponentModes, layout->count[p], .modes = modes->at[p], .rows = layout->count[p],
        .block = layout->block);
}

void UseComponentModes(const Layout *layout, LevelSetup *setup)
{
  setup->modes = VectorCreateColumns(setup->arena, layout, NULL, FP64, layout->block);
  SetComponentModes(&setup->modes);
}

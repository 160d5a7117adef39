#include "coarsening.h"

PetscErrorCode NumberFlagged(Scope *scope, const Halo *halo, Field flag, Field number, Layout **numbered)
{
  Team *team = scope->team;
  int count[MOST_PARTS];
  int64_t wide[MOST_PARTS];

  PetscFunctionBegin;
  FieldScan(team, flag, halo->owned, count);
  FOR_PARTS (team, p) wide[p] = count[p];
  PetscCall(LayoutCreate(scope, wide, 1, numbered));
  FOR_PARTS (team, p)
    RUN(team, p, CoarseNumber, halo->owned[p], .place = flag.at[p], .number = number.at[p],
        .first = (*numbered)->first[p]);
  PetscCall(HaloExchange(halo, number, sizeof(int64_t)));
  PetscFunctionReturn(0);
}

/* Each round settles at least the undecided node with the largest key. */
PetscErrorCode FindRoots(Scope *work, const Layout *nodes, const Csr graph[], Field use, const Halo *halo, Field key)
{
  Team *team = work->team;
  const Field nearby = FieldCreate(work, halo->width, sizeof(uint64_t));
  SettleRootsArgs round[MOST_PARTS];
  double undecided[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    round[p] = (SettleRootsArgs){graph[p], use.at[p], key.at[p], nearby.at[p], nodes->first[p], .begin = true};
    TeamRun(team, p, KERNEL_SettleRoots, nodes->count[p], &round[p]);
    round[p].begin = false;
  }
  do {
    PetscCall(HaloExchange(halo, key, sizeof(uint64_t)));
    FOR_PARTS (team, p) TeamRun(team, p, KERNEL_SpreadKey, nodes->count[p], &round[p]);
    PetscCall(HaloExchange(halo, nearby, sizeof(uint64_t)));
    FOR_PARTS (team, p) TeamRun(team, p, KERNEL_SettleRoots, nodes->count[p], &round[p]);
    PetscCall(TeamSum(team, undecided));
  } while (undecided[0] > 0);
  PetscFunctionReturn(0);
}

PetscErrorCode RelaxOnZero(const Stage *stage, int sweeps, bool stays_positive, Field *v)
{
  Team *team = stage->scope->team;
  const Matrix *a = &stage->a;
  Field next = FieldCreate(stage->scope, a->halo->width, sizeof(double));

  PetscFunctionBegin;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    const Field last = *v;
    FOR_PARTS (team, p)
      RUN(team, p, SmoothGuess, a->part[p].rows, .a = a->part[p], .scale = stage->scale.at[p], .v = last.at[p],
          .next = next.at[p], .stays_positive = stays_positive);
    PetscCall(HaloExchange(a->halo, next, DOUBLE));
    *v = next;
    next = last;
  }
  FieldRelease(stage->scope, &next);
  PetscFunctionReturn(0);
}

/* Noise falls geometrically there. Where there are smooth errors it falls like sweeps^(-dimensions / 4), so by less
   than half when the sweeps double. Void rows have no root, and so get no noise. */
PetscErrorCode SmoothingSuffices(const Stage *stage, bool *suffices)
{
  enum { SWEEPS_IN_ROUND = 4, ROUNDS = 8 };
  const double vanished = 1e-3, geometric = 0.35;
  const Matrix *a = &stage->a;
  Field v = FieldCreate(stage->scope, a->halo->width, sizeof(double));
  double norm[ROUNDS + 1], sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(a->rows, DOUBLE, 0, &stage->root, &v));
  PetscCall(HaloExchange(a->halo, v, DOUBLE));
  *suffices = false;
  for (int round = 0; round <= ROUNDS && !*suffices; round++) {
    if (round) PetscCall(RelaxOnZero(stage, SWEEPS_IN_ROUND, false, &v));
    PetscCall(VectorDots(a->rows, DOUBLE, &v, NULL, NULL, sum));
    norm[round] = sqrt(sum[0]);
    *suffices = norm[round] <= vanished * norm[0] || (round == ROUNDS && norm[round] <= geometric * norm[round / 2]);
  }
  FieldRelease(stage->scope, &v);
  PetscFunctionReturn(0);
}

void UseComponentModes(const Layout *layout, Stage *stage)
{
  stage->mode_count = layout->block;
  stage->modes = FieldCreate(stage->scope, layout->count, layout->block * sizeof(double));
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, ComponentModes, layout->count[p], .modes = stage->modes.at[p], .rows = layout->count[p],
        .block = layout->block);
}

#include "coarsener.h"

PetscErrorCode NumberFlagged(Arena *arena, const Halo *halo, PartArrays flag, PartArrays number, Layout **numbered)
{
  Team *team = arena->team;
  int count[MAX_PARTS];
  int64_t wide[MAX_PARTS];

  PetscFunctionBegin;
  PartArraysScan(team, flag, halo->owned, count);
  FOR_PARTS (team, p) wide[p] = count[p];
  PetscCall(LayoutCreate(arena, wide, 1, numbered));
  FOR_PARTS (team, p)
    RUN(team, p, CoarseNumber, halo->owned[p], .place = flag.at[p], .number = number.at[p],
        .first = (*numbered)->first[p]);
  PetscCall(HaloExchange(halo, number, sizeof(int64_t)));
  PetscFunctionReturn(0);
}

/* Each round settles at least the undecided node with the largest key. */
PetscErrorCode FindMIS2(Arena *work, const Layout *nodes, const Csr graph[], PartArrays use, const Halo *halo,
                        PartArrays key)
{
  Team *team = work->team;
  const PartArrays nearby = PartArraysCreate(work, halo->width, sizeof(uint64_t));
  SettleRootsArgs round[MAX_PARTS];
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

PetscErrorCode RelaxOnZero(const LevelSetup *stage, int sweeps, bool stays_positive, PartArrays *v)
{
  Team *team = stage->arena->team;
  const CsrMatrix *a = &stage->a;
  PartArrays next = PartArraysCreate(stage->arena, a->halo->width, sizeof(double));

  PetscFunctionBegin;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    const PartArrays last = *v;
    FOR_PARTS (team, p)
      RUN(team, p, SmoothGuess, a->part[p].rows, .a = a->part[p], .scale = stage->scale.at[p], .v = last.at[p],
          .next = next.at[p], .stays_positive = stays_positive);
    PetscCall(HaloExchange(a->halo, next, sizeof(double)));
    *v = next;
    next = last;
  }
  PartArraysFree(stage->arena, &next);
  PetscFunctionReturn(0);
}

/* Noise falls geometrically there. Where there are smooth errors it falls like sweeps^(-dimensions / 4), so by less
   than half when the sweeps double. Void rows have no root, and so get no noise. */
PetscErrorCode SmoothingSuffices(const LevelSetup *stage, bool *suffices)
{
  enum { SWEEPS_IN_ROUND = 4, ROUNDS = 8 };
  const double vanished = 1e-3, geometric = 0.35;
  const CsrMatrix *a = &stage->a;
  PartArrays v = PartArraysCreate(stage->arena, a->halo->width, sizeof(double));
  double norm[ROUNDS + 1], sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(a->rows, FP64, 0, &stage->root, &v));
  PetscCall(HaloExchange(a->halo, v, sizeof(double)));
  *suffices = false;
  for (int round = 0; round <= ROUNDS && !*suffices; round++) {
    if (round) PetscCall(RelaxOnZero(stage, SWEEPS_IN_ROUND, false, &v));
    PetscCall(VectorDots(a->rows, FP64, &v, NULL, NULL, sum));
    norm[round] = sqrt(sum[0]);
    *suffices = norm[round] <= vanished * norm[0] || (round == ROUNDS && norm[round] <= geometric * norm[round / 2]);
  }
  PartArraysFree(stage->arena, &v);
  PetscFunctionReturn(0);
}

void UseComponentModes(const Layout *layout, LevelSetup *stage)
{
  stage->mode_count = layout->block;
  stage->modes = PartArraysCreate(stage->arena, layout->count, layout->block * sizeof(double));
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, ComponentModes, layout->count[p], .modes = stage->modes.at[p], .rows = layout->count[p],
        .block = layout->block);
}

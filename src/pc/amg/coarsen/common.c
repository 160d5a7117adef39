#include "common.h"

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

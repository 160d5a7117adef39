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

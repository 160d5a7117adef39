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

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
PetscErrorCode FindIndependentSet(Arena *work, const CsrMatrix *graph, PartArrays use, int distance, PartArrays key)
{
  Team *team = work->team;
  const Layout *nodes = graph->rows;
  const Halo *halo = graph->halo;
  const PartArrays nearby = PartArraysCreate(work, halo->width, sizeof(uint64_t));
  SettleRootsArgs round[MAX_PARTS];
  double undecided[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    round[p] = (SettleRootsArgs){
        graph->part[p], use.at[p], key.at[p], nearby.at[p], nodes->first[p], .begin = true, .is_near = distance == 1};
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

PetscErrorCode HeedDistances(Arena *work, const LevelSetup *fine, const CsrMatrix *graph, PartArrays strong)
{
  DVec position;

  PetscFunctionBegin;
  if (!fine->positions.columns) PetscFunctionReturn(0);
  PetscCall(VectorWithGhosts(work, fine->a.halo, &fine->positions, &position));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, DropLongEdges, graph->part[p].rows, .a = graph->part[p], .position = position.at[p],
        .strong = strong.at[p], .dimension = position.columns, .width = position.stride[p],
        .block = fine->a.rows->block / graph->rows->block);
  VectorFree(work, &position);
  PetscFunctionReturn(0);
}

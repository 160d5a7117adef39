#include "reorder.h"

/* A cluster is the nodes that find the same highest label within so many steps. */
enum { STEPS = 4 };

/* Smaller matrices leave x in the nearest cache, or the time to the launches. */
enum { MIN_ROWS = 20000 };

static PetscErrorCode SortByCluster(Arena *arena, int p, const Csr *a, int block, int *source)
{
  Team *team = arena->team;
  const int rows = a->rows, nodes = rows / block;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  uint32_t *label[] = {ArenaAllocate(work, p, nodes, sizeof(uint32_t)),
                       ArenaAllocate(work, p, nodes, sizeof(uint32_t))};
  for (int step = 1; step <= STEPS; step++)
    RUN(team, p, SpreadLabel, nodes, .a = *a, .before = step > 1 ? label[(step - 1) % 2] : NULL,
        .after = label[step % 2], .block = block);
  const Csr membership = CsrPartCreate(work, p, rows, nodes, rows);
  const Csr clusters = {.rows = nodes,
                        .owned = rows,
                        .columns = rows,
                        .nnz = rows,
                        .rowptr = ArenaAllocate(work, p, nodes, sizeof(int)),
                        .colidx = source,
                        .values = ArenaAllocate(work, p, rows, sizeof(double))};
  RUN(team, p, ListLabels, rows, .membership = membership, .label = label[STEPS % 2], .block = block);
  RUN(team, p, Transpose, rows, .a = membership, .t = clusters);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode ReorderingChoose(RowDistribution *distribution, const CsrMatrix *uploaded)
{
  Team *team = distribution->team;
  const Layout *layout = distribution->layout;
  Reordering *r = &distribution->reordering;
  double scattered[SUMS];

  PetscFunctionBegin;
  if (r->is_chosen) PetscFunctionReturn(0);
  FOR_PARTS (team, p)
    RUN(team, p, CountScattered, layout->count[p] / layout->block, .a = uploaded->part[p], .block = layout->block);
  PetscCall(TeamSum(team, scattered));
  const bool pays =
      layout->size >= (int64_t)MIN_ROWS * layout->holders && 2 * scattered[0] * layout->block > (double)layout->size;
  if (pays) {
    PetscCall(ArenaClose(&r->arena)); /* of an attempt that failed */
    PetscCall(ArenaOpen(distribution->arena, &r->arena));
    r->source = PartArraysCreate(r->arena, layout->count, sizeof(int));
    r->target = PartArraysCreate(r->arena, layout->count, sizeof(int));
    r->buffer = PartArraysCreate(r->arena, layout->count, sizeof(double));
    FOR_PARTS (team, p) {
      PetscCall(SortByCluster(r->arena, p, &uploaded->part[p], layout->block, r->source.at[p]));
      RUN(team, p, InvertOrder, layout->count[p], .source = r->source.at[p], .target = r->target.at[p]);
    }
    PetscCall(TeamCheck(team));
  }
  r->is_chosen = true;
  r->is_used = pays;
  PetscFunctionReturn(0);
}

/* The global indices that their owners have given the ghosts. */
static PetscErrorCode RenumberGhosts(Arena *work, const Reordering *r, const CsrMatrix *uploaded, Indices *ghosts)
{
  Team *team = work->team;
  const Halo *halo = uploaded->halo;
  const int64_t *start = uploaded->columns->start;

  PetscFunctionBegin;
  *ghosts = uploaded->ghosts;
  if (!halo->ghosts) PetscFunctionReturn(0);
  const PartArrays target = PartArraysCreate(work, halo->width, sizeof(int));
  FOR_PARTS (team, p) RUN(team, p, InvertOrder, halo->owned[p], .source = r->source.at[p], .target = target.at[p]);
  PetscCall(HaloExchange(halo, target, sizeof(int)));
  FOR_PARTS (team, p) {
    int *place;
    PetscCall(HOST_ARRAY(work, ghosts->count[p], &place));
    PetscCall(HOST_ARRAY(work, ghosts->count[p], &ghosts->index[p]));
    Download(team, p, place, (int *)target.at[p] + halo->owned[p], ghosts->count[p] * sizeof *place);
    for (int q = 0; q < team->total; q++)
      for (int g = halo->in.offset[p][q]; g < halo->in.offset[p][q + 1]; g++) ghosts->index[p][g] = start[q] + place[g];
  }
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

void CsrReorderRows(Arena *arena, const Reordering *r, const CsrMatrix *uploaded, CsrMatrix *m)
{
  Team *team = arena->team;
  Pattern pattern = {.arena = arena};

  CsrBegin(uploaded->rows, uploaded->columns, &pattern, m);
  FOR_PARTS (team, p)
    RUN(team, p, PickedLength, m->part[p].rows, .a = uploaded->part[p], .picked = m->part[p], .index = r->source.at[p]);
  CsrAllocate(arena, &pattern, m);
  FOR_PARTS (team, p) {
    RUN(team, p, PickRows, m->part[p].rows, .a = uploaded->part[p], .picked = m->part[p], .index = r->source.at[p]);
    m->part[p].columns = uploaded->part[p].columns;
  }
  m->ghosts = uploaded->ghosts;
}

PetscErrorCode CsrReorder(Arena *arena, const Reordering *r, const CsrMatrix *uploaded, CsrMatrix *m)
{
  Team *team = arena->team;
  Indices ghosts;
  Arena *work;

  PetscFunctionBegin;
  CsrReorderRows(arena, r, uploaded, m);
  FOR_PARTS (team, p) RUN(team, p, RenumberOwned, m->part[p].nnz, .a = m->part[p], .target = r->target.at[p]);
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(RenumberGhosts(work, r, uploaded, &ghosts));
  const Numbering numbering = NumberingOf(m->columns, ghosts);
  PetscCall(CsrRelabel(arena, &numbering, m));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

void CsrReorderValues(const Reordering *r, const CsrMatrix *uploaded, const CsrMatrix *m)
{
  Team *team = m->rows->team;
  FOR_PARTS (team, p) {
    Csr values = uploaded->part[p];
    values.colidx = NULL;
    RUN(team, p, PickRows, values.rows, .a = values, .picked = m->part[p], .index = r->source.at[p]);
  }
}

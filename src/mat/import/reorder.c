#include "reorder.h"

/* A cluster is the nodes that find the same highest label within so many steps. */
enum { STEPS = 4 };

/* Smaller matrices leave x in the nearest cache, or the time to the launches. */
enum { MIN_ROWS = 20000 };

/* Of the entries. Sorting scatters the reads of x and breaks up diagonals, so it must save more than a little. */
#define MAX_PADDING 1.4

/* `order` gets the places, sorted by ListLabels's columns. */
static void Sort(Arena *work, int p, ListLabelsArgs k, int *order)
{
  const int rows = k.a.rows, columns = rows / k.block + SORTED_WINDOW;
  const Csr sorted = {.rows = columns,
                      .owned = rows,
                      .columns = rows,
                      .nnz = rows,
                      .rowptr = ArenaAllocate(work, p, columns, sizeof(int)),
                      .colidx = order,
                      .values = ArenaAllocate(work, p, rows, sizeof(double))};
  k.membership = CsrPartCreate(work, p, rows, columns, rows);
  TeamRun(work->team, p, KERNEL_ListLabels, rows, &k);
  RUN(work->team, p, Transpose, rows, .a = k.membership, .t = sorted);
}

static void SortByCluster(Arena *work, int p, const Csr *a, int block, int *source)
{
  const int nodes = a->rows / block;
  uint32_t *label[] = {ArenaAllocate(work, p, nodes, sizeof(uint32_t)),
                       ArenaAllocate(work, p, nodes, sizeof(uint32_t))};
  for (int step = 1; step <= STEPS; step++)
    RUN(work->team, p, SpreadLabel, nodes, .a = *a, .before = step > 1 ? label[(step - 1) % 2] : NULL,
        .after = label[step % 2], .block = block);
  Sort(work, p, (ListLabelsArgs){.a = *a, .label = label[STEPS % 2], .block = block}, source);
}

static PetscErrorCode SortRows(const Reordering *r, int p, const Csr *a, int block)
{
  int *source = r->source.at[p], *clustered = NULL;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(r->arena, &work));
  if (r->by_cluster) {
    clustered = r->by_length ? ArenaAllocate(work, p, a->rows, sizeof(int)) : source;
    SortByCluster(work, p, a, block, clustered);
  }
  if (r->by_length) {
    int *places = r->by_cluster ? ArenaAllocate(work, p, a->rows, sizeof(int)) : source;
    Sort(work, p, (ListLabelsArgs){.a = *a, .source = clustered, .block = block}, places);
    if (r->by_cluster)
      RUN(work->team, p, Pack, a->rows, .buffer = source, .x = clustered, .index = places, .bytes = sizeof(int));
  }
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
  r->by_cluster = 2 * scattered[0] * layout->block > (double)layout->size;
  r->by_length = scattered[1] > MAX_PADDING * scattered[2];
  const bool pays = layout->size >= (int64_t)MIN_ROWS * layout->holders && (r->by_cluster || r->by_length);
  if (pays) {
    PetscCall(ArenaClose(&r->arena)); /* of an attempt that failed */
    PetscCall(ArenaOpen(distribution->arena, &r->arena));
    r->source = PartArraysCreate(r->arena, layout->count, sizeof(int));
    r->target = PartArraysCreate(r->arena, layout->count, sizeof(int));
    r->buffer = PartArraysCreate(r->arena, layout->count, sizeof(double));
    FOR_PARTS (team, p) {
      PetscCall(SortRows(r, p, &uploaded->part[p], layout->block));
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
    const Neighbours *owners = &halo->in.of[p];
    for (int k = 0; k < owners->count; k++)
      for (int g = owners->offset[k]; g < owners->offset[k + 1]; g++)
        ghosts->index[p][g] = start[owners->part[k]] + place[g];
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
  Numbering numbering = NumberingOf(m->columns, ghosts);
  numbering.lists_the_ghosts = true;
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

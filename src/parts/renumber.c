#include "renumber.h"

/* A cluster is the nodes that find the same highest label within so many steps. */
enum { STEPS = 4 };

/* Smaller matrices leave x in the nearest cache, or the time to the launches. */
enum { LEAST_ROWS = 20000 };

static PetscErrorCode SortByCluster(Scope *scope, int p, const Csr *a, int block, int *source)
{
  Team *team = scope->team;
  const int rows = a->rows, nodes = rows / block;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  uint32_t *label[] = {PartArray(work, p, nodes, sizeof(uint32_t)), PartArray(work, p, nodes, sizeof(uint32_t))};
  for (int step = 1; step <= STEPS; step++)
    RUN(team, p, SpreadLabel, nodes, .a = *a, .before = step > 1 ? label[(step - 1) % 2] : NULL,
        .after = label[step % 2], .block = block);
  const Csr membership = {.rows = rows,
                          .owned = nodes,
                          .columns = nodes,
                          .entries = rows,
                          .start = PartArray(work, p, rows, sizeof(int)),
                          .column = PartArray(work, p, rows, sizeof(int)),
                          .value = PartArray(work, p, rows, sizeof(double))};
  const Csr clusters = {.rows = nodes,
                        .owned = rows,
                        .columns = rows,
                        .entries = rows,
                        .start = PartArray(work, p, nodes, sizeof(int)),
                        .column = source,
                        .value = PartArray(work, p, rows, sizeof(double))};
  RUN(team, p, ListLabels, rows, .membership = membership, .label = label[STEPS % 2], .block = block);
  RUN(team, p, Transpose, rows, .a = membership, .t = clusters);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode RenumberingChoose(Placement *placement, const Matrix *uploaded)
{
  Team *team = placement->team;
  const Layout *layout = placement->layout;
  Renumbering *r = &placement->renumbering;
  double scattered[SUMS];

  PetscFunctionBegin;
  if (r->is_chosen) PetscFunctionReturn(0);
  FOR_PARTS (team, p)
    RUN(team, p, CountScattered, layout->count[p] / layout->block, .a = uploaded->part[p], .block = layout->block);
  PetscCall(TeamSum(team, scattered));
  const bool pays =
      layout->size >= (int64_t)LEAST_ROWS * layout->holders && 2 * scattered[0] * layout->block > (double)layout->size;
  if (pays) {
    PetscCall(ScopeClose(&r->scope)); /* of an attempt that failed */
    PetscCall(ScopeOpen(placement->scope, &r->scope));
    r->source = FieldCreate(r->scope, layout->count, sizeof(int));
    r->target = FieldCreate(r->scope, layout->count, sizeof(int));
    r->buffer = FieldCreate(r->scope, layout->count, sizeof(double));
    FOR_PARTS (team, p) {
      PetscCall(SortByCluster(r->scope, p, &uploaded->part[p], layout->block, r->source.at[p]));
      RUN(team, p, InvertOrder, layout->count[p], .source = r->source.at[p], .target = r->target.at[p]);
    }
    PetscCall(TeamCheck(team));
  }
  r->is_chosen = true, r->is_used = pays;
  PetscFunctionReturn(0);
}

/* The global indices that their owners have given the ghosts. */
static PetscErrorCode RenumberGhosts(Scope *work, const Renumbering *r, const Matrix *uploaded, Indices *ghosts)
{
  Team *team = work->team;
  const Halo *halo = uploaded->halo;
  const int64_t *start = uploaded->columns->start;

  PetscFunctionBegin;
  *ghosts = uploaded->ghosts;
  if (!halo->ghosts) PetscFunctionReturn(0);
  const Field target = FieldCreate(work, halo->width, sizeof(int));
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

void MatrixRenumberRows(Scope *scope, const Renumbering *r, const Matrix *uploaded, Matrix *m)
{
  Team *team = scope->team;
  Pattern pattern = {.scope = scope};

  MatrixBegin(uploaded->rows, uploaded->columns, &pattern, m);
  FOR_PARTS (team, p)
    RUN(team, p, PickedLength, m->part[p].rows, .a = uploaded->part[p], .picked = m->part[p], .index = r->source.at[p]);
  MatrixAllocate(scope, &pattern, m);
  FOR_PARTS (team, p) {
    RUN(team, p, PickRows, m->part[p].rows, .a = uploaded->part[p], .picked = m->part[p], .index = r->source.at[p]);
    m->part[p].columns = uploaded->part[p].columns;
  }
  m->ghosts = uploaded->ghosts;
}

PetscErrorCode MatrixRenumber(Scope *scope, const Renumbering *r, const Matrix *uploaded, Matrix *m)
{
  Team *team = scope->team;
  Indices ghosts;
  Scope *work;

  PetscFunctionBegin;
  MatrixRenumberRows(scope, r, uploaded, m);
  FOR_PARTS (team, p) RUN(team, p, RenumberOwned, m->part[p].entries, .a = m->part[p], .target = r->target.at[p]);
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(RenumberGhosts(work, r, uploaded, &ghosts));
  const Numbering numbering = NumberingOf(m->columns, ghosts);
  PetscCall(MatrixRelabel(scope, &numbering, m));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

void MatrixRenumberValues(const Renumbering *r, const Matrix *uploaded, const Matrix *m)
{
  Team *team = m->rows->team;
  FOR_PARTS (team, p) {
    Csr values = uploaded->part[p];
    values.column = NULL;
    RUN(team, p, PickRows, values.rows, .a = values, .picked = m->part[p], .index = r->source.at[p]);
  }
}

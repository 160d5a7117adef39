/* Symmetric multicolour block Gauss-Seidel. It sees the other parts' values only from before each sweep, and makes up
   for that with half of their l1 norm on the diagonal (Baker, Falgout, Kolev and Yang, 2011). */
#include "smoother.h"
#include "sys/log.h"

typedef struct {
  CsrMatrix a[2]; /* copies of the scaled matrix and of its transpose */
  DVec inverse, r;
  int block, nodes[MAX_PARTS];
  int colours, *colour_start[MAX_PARTS]; /* on the host; some of a part's colours may be empty */
  PartArrays by_colour;                  /* the nodes */
} GaussSeidel;

/* Gives the colours as the columns of a matrix. Each round colours at least the uncoloured node of the highest
   priority, and adds at most one colour. */
static PetscErrorCode Colour(Arena *work, GaussSeidel *g, Csr colour_of[])
{
  Team *team = work->team;
  const int *nodes = g->nodes;
  const PartArrays colour[] = {PartArraysCreate(work, nodes, sizeof(int)), PartArraysCreate(work, nodes, sizeof(int))};
  const PartArrays start = PartArraysCreate(work, nodes, sizeof(int));
  const PartArrays unused = PartArraysCreate(work, nodes, sizeof(double));
  double left[SUMS];
  int rounds = 0;

  PetscFunctionBegin;
  do {
    FOR_PARTS (team, p)
      RUN(team, p, ColourNodes, nodes[p], .a = g->a[0].part[p],
          .before = rounds ? colour[(rounds + 1) % 2].at[p] : NULL, .after = colour[rounds % 2].at[p],
          .start = start.at[p], .block = g->block);
    PetscCall(TeamSum(team, left));
    rounds++;
  } while (left[0] > 0);
  FOR_PARTS (team, p) {
    colour_of[p] = (Csr){nodes[p], rounds, rounds, nodes[p], start.at[p], colour[(rounds + 1) % 2].at[p], unused.at[p]};
    Zero(team, p, unused.at[p], nodes[p] * sizeof(double));
  }
  g->colours = rounds;
  PetscFunctionReturn(0);
}

static PetscErrorCode ListByColour(Arena *arena, GaussSeidel *g)
{
  Team *team = arena->team;
  Csr colour_of[MAX_PARTS];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(Colour(work, g, colour_of));
  g->by_colour = PartArraysCreate(arena, g->nodes, sizeof(int));
  FOR_PARTS (team, p) {
    const int nodes = g->nodes[p];
    Csr lists = {.rows = g->colours, .owned = nodes, .columns = nodes, .nnz = nodes, .colidx = g->by_colour.at[p]};
    lists.rowptr = ArenaAllocate(work, p, g->colours, sizeof(int));
    lists.values = ArenaAllocate(work, p, nodes, sizeof(double));
    RUN(team, p, Transpose, nodes, .a = colour_of[p], .t = lists);
    PetscCall(HOST_ARRAY(arena, g->colours + 1, &g->colour_start[p]));
    if (nodes) Download(team, p, g->colour_start[p], lists.rowptr, (g->colours + (size_t)1) * sizeof(int));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode CopyScaled(const SmootherSetup *setup, const CsrMatrix *a, CsrMatrix *copy)
{
  Team *team = setup->arena->team;
  PartArrays scale = {{NULL}};

  PetscFunctionBegin;
  if (setup->scale) PetscCall(HaloExtend(setup->arena, a->halo, setup->scale->data, &scale));
  *copy = *a;
  CsrCreateColumns(setup->arena, copy);
  CsrCreateValues(setup->arena, copy);
  FOR_PARTS (team, p) {
    const Csr *from = &a->part[p];
    Csr *to = &copy->part[p];
    to->rowptr = ArenaAllocate(setup->arena, p, from->rows, sizeof(int));
    if (team->executor[p]->failure) continue;
    Copy(team, p, to->rowptr, from->rowptr, (from->rows + (size_t)1) * sizeof(int));
    Copy(team, p, to->colidx, from->colidx, from->nnz * sizeof(int));
    RUN(team, p, ScaleEntries, from->rows, .a = *from, .left = scale.at[p], .right = scale.at[p], .value = to->values);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Smoother *s, const SmootherSetup *setup)
{
  Team *team = setup->arena->team;
  const CsrMatrix *a = setup->a;
  double sum[SUMS];
  GaussSeidel *g;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(setup->arena, 1, &g));
  g->block = setup->block;
  g->inverse = VectorCreateColumns(setup->arena, a->rows, NULL, FP64, g->block);
  g->r = VectorCreate(setup->arena, a->rows, NULL, FP64);
  PetscCall(CopyScaled(setup, a, &g->a[0]));
  if (setup->transposed) PetscCall(CopyScaled(setup, setup->transposed, &g->a[1]));
  FOR_PARTS (team, p) {
    g->nodes[p] = a->part[p].rows / g->block;
    RUN(team, p, InvertNodeBlocks, g->nodes[p], .a = a->part[p], .scale = VectorOn(setup->scale, p),
        .inverse = g->inverse.at[p], .owned_share = 0, .ghost_share = 0.5, .block = g->block);
  }
  PetscCall(TeamSum(team, sum));
  PetscCall(ListByColour(setup->arena, g));
  s->data = g;
  s->not_finite = sum[0];
  s->singular = sum[1];
  PetscFunctionReturn(0);
}

/* Under an unsymmetric pattern a node may read another of its colour. So all read before any writes. */
static PetscErrorCode RelaxColours(const GaussSeidel *g, const Sweep *sweep, bool backward, const DVec *x)
{
  const CsrMatrix *a = &g->a[sweep->transpose];
  Team *team = x->layout->team;

  PetscFunctionBegin;
  PetscCall(VectorExchange(a->halo, x));
  FOR_PARTS (team, p) {
    for (int step = 0; step < g->colours; step++) {
      const int *start = g->colour_start[p] + (backward ? g->colours - 1 - step : step);
      const int *node = (const int *)g->by_colour.at[p] + start[0], rows = (start[1] - start[0]) * g->block;
      RUN(team, p, ListedResidual, rows, .a = a->part[p], .node = node, .precision = x->precision, .b = sweep->b->at[p],
          .x = x->at[p], .r = g->r.at[p], .block = g->block);
      RUN(team, p, Relax, rows, .precision = x->precision, .y = x->at[p], .node = node, .inverse = g->inverse.at[p],
          .r = g->r.at[p], .factor = 1, .u = x->at[p], .a = 1, .block = g->block, .transpose = sweep->transpose);
    }
    PetscCall(LogWork(2.0 * a->part[p].nnz, 12.0 * a->part[p].nnz + 8 * (g->block + 5.0) * a->part[p].rows));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Smooth(const Smoother *s, const Sweep *sweep, Term *x)
{
  const DVec *y = x->vector == &sweep->work[1] ? x->vector : &sweep->work[0];

  PetscFunctionBegin;
  if (x->vector != y || x->factor != 1) PetscCall(VectorAXPBY(y, *x, NO_TERM));
  for (int k = 0; k < s->degree; k++) {
    PetscCall(RelaxColours(s->data, sweep, false, y));
    PetscCall(RelaxColours(s->data, sweep, true, y));
  }
  if (sweep->out) PetscCall(VectorCopy(sweep->out, y));
  *x = (Term){sweep->out ? sweep->out : y, 1};
  PetscFunctionReturn(0);
}

static void ListArrays(const void *smoother, Visitor *visitor)
{
  const GaussSeidel *g = ((const Smoother *)smoother)->data;
  VisitCsr(visitor, &g->a[0]);
  VisitCsr(visitor, &g->a[1]);
  VisitVector(visitor, &g->inverse);
  VisitIndices(visitor, g->by_colour, g->nodes);
}

const SmootherType gauss_seidel_smoother = {.name = "gauss_seidel",
                                            .description = "symmetric Gauss-Seidel",
                                            .setup = SetUp,
                                            .smooth = Smooth,
                                            .arrays = ListArrays};

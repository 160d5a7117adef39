/* W = G'G, a factorised sparse approximate inverse; backend/kernels/amg/fsai.h has the arithmetic. It solves for the
   heaviest couplings together, so it suits penalties, stiff inclusions, thin walls and discontinuous elements. It
   follows couplings across parts too, and needs a scale. */
#include "mat/sparse/nodes.h"
#include "smoother.h"
#include "vec/batch.h"

typedef struct {
  SellMatrix g, transposed;
  Arena *arena;
  DVec between[2]; /* G r, with room for doubles; the second is a batch, made when it is needed */
} Fsai;

static PetscErrorCode ChoosePattern(Arena *work, const SmootherSetup *setup, CsrMatrix *g)
{
  Team *team = work->team;
  const CsrMatrix *a = setup->a;
  const int block = a->rows->block;
  Pattern pattern = {.arena = work};
  FsaiColumnsArgs k[MAX_PARTS];
  NodeGraph graph;
  Arena *inner;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(work, &inner));
  PetscCall(NodeGraphCreate(inner, a, setup->scale, setup->dense_row_limit, false, &graph));
  const CsrMatrix *edges = &graph.edges;
  CsrBegin(a->rows, a->columns, &pattern, g);
  FOR_PARTS (team, p) {
    k[p] = (FsaiColumnsArgs){.graph = edges->part[p],
                             .g = g->part[p],
                             .cutoff = ArenaAllocate(inner, p, edges->part[p].rows, sizeof(double)),
                             .block = block,
                             .neighbours = PetscMin(MAX_FSAI_NEIGHBOURS, MAX_FSAI_LENGTH / block - 1)};
    while (k[p].lower_ghosts < edges->ghosts.count[p] &&
           edges->ghosts.index[p][k[p].lower_ghosts] < edges->rows->first[p])
      k[p].lower_ghosts++;
    TeamRun(team, p, KERNEL_FsaiLength, edges->part[p].rows, &k[p]);
  }
  CsrAllocate(work, &pattern, g);
  FOR_PARTS (team, p) {
    g->part[p].columns = a->part[p].columns;
    k[p].g = g->part[p];
    TeamRun(team, p, KERNEL_FsaiColumns, edges->part[p].rows, &k[p]);
  }
  g->ghosts = a->ghosts;
  g->halo = a->halo;
  PetscCall(ArenaClose(&inner));
  PetscFunctionReturn(0);
}

/* A GPU needs many more workers than a CPU has threads. */
static PetscErrorCode FindValues(Arena *work, const SmootherSetup *setup, const CsrMatrix *g)
{
  enum { CPU_WORKERS = 512, GPU_WORKERS = 4096 };
  Team *team = work->team;
  const int block = g->rows->block, length = PetscMin(MAX_FSAI_LENGTH, (MAX_FSAI_NEIGHBOURS + 1) * block);
  SpGEMMPlan rows;

  PetscFunctionBegin;
  PetscCall(SpGEMMBegin(work, setup->a, setup->a, &rows));
  FOR_PARTS (team, p) {
    const int workers = PetscMin(g->part[p].rows / block, team->executor[p]->is_gpu ? GPU_WORKERS : CPU_WORKERS);
    Csr scratch = {.rows = workers, .nnz = workers * length * length};
    scratch.values = ArenaAllocate(work, p, scratch.nnz, sizeof(double));
    RUN(team, p, FsaiRows, workers, .scratch = scratch, .g = g->part[p], .f = rows.part[p],
        .scale = setup->scale->at[p], .dependent = setup->precision == FP32 ? 1e-6 : 1e-10, .block = block,
        .dense_row_limit = setup->dense_row_limit);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Smoother *s, const SmootherSetup *setup)
{
  CsrMatrix g, transposed;
  Halo *halo = NULL;
  Arena *work;
  Fsai *data;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(setup->arena, 1, &data));
  PetscCall(ArenaOpen(setup->arena, &work));
  PetscCall(ChoosePattern(work, setup, &g));
  PetscCall(FindValues(work, setup, &g));
  SellStore(setup->arena, setup->arena, &g, NULL, setup->precision, &data->g);
  PetscCall(CsrTranspose(work, &g, &transposed));
  PetscCall(CsrUseHalo(setup->arena, &halo, &transposed));
  SellStore(setup->arena, setup->arena, &transposed, NULL, setup->precision, &data->transposed);
  PetscCall(ArenaClose(&work));
  data->arena = setup->arena;
  data->between[0] = VectorCreate(setup->arena, setup->a->rows, halo->width, FP64);
  s->data = data;
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(const Smoother *s, bool transpose, const DVec *y, Term r, Term u, Term v)
{
  Fsai *data = s->data;

  PetscFunctionBegin;
  (void)transpose;
  if (y->is_batch && !data->between[1].layout) {
    const DVec batch = BatchCreate(data->arena, y->layout, data->transposed.halo->width, FP64);
    PetscCall(TeamCheck(data->arena->team));
    data->between[1] = batch;
  }
  DVec between = data->between[y->is_batch];
  between.precision = y->precision;
  PetscCall(SpMV(&between, &data->g, r, NO_TERM));
  PetscCall(SpMVAdd(y, &data->transposed, (Term){&between, 1}, u, v, NO_TERM));
  PetscFunctionReturn(0);
}

static void ListArrays(const void *smoother, Visitor *visitor)
{
  const Fsai *data = ((const Smoother *)smoother)->data;
  VisitSell(visitor, &data->g);
  VisitSell(visitor, &data->transposed);
}

const SmootherType fsai_smoother = {.name = "fsai",
                                    .description = "FSAI",
                                    .setup = SetUp,
                                    .smooth = SmoothByPolynomial,
                                    .relax = Apply,
                                    .arrays = ListArrays,
                                    .takes_batches = true,
                                    .is_approximate_inverse = true};

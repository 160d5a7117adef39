#include "sell.h"
#include "sys/log.h"
#include "sys/timing/profile.h"

static void LayOutOffDiags(Arena *arena, const CsrMatrix *m, Precision precision, SellMatrix *op)
{
  Team *team = arena->team;
  FOR_PARTS (team, p) {
    const Csr *a = &m->part[p];
    Executor *executor = team->executor[p];
    OffDiag *b = &op->offdiag[p];
    if (a->columns == a->owned) continue;
    const size_t bytes = 2 * (a->rows + (size_t)1) * sizeof(int);
    int *length = ExecutorAllocate(executor, bytes), *flag = length + a->rows + 1;
    RUN(team, p, OffDiagLength, a->rows, .a = *a, .length = length, .flag = flag);
    RUN(team, p, Scan, a->rows + 1, .count = length);
    RUN(team, p, Scan, a->rows + 1, .count = flag);
    Download(team, p, &b->pattern.nnz, length + a->rows, sizeof(int));
    Download(team, p, &b->pattern.rows, flag + a->rows, sizeof(int));
    b->row = ArenaAllocate(arena, p, b->pattern.rows, sizeof(int));
    b->pattern.rowptr = ArenaAllocate(arena, p, b->pattern.rows, sizeof(int));
    b->pattern.colidx = ArenaAllocate(arena, p, b->pattern.nnz, sizeof(int));
    b->value = ArenaAllocate(arena, p, b->pattern.nnz, PrecisionBytes(precision));
    b->precision = precision;
    RUN(team, p, OffDiagRows, a->rows, .offdiag = *b, .length = length, .flag = flag);
    ExecutorRelease(executor, length, bytes);
    op->bytes += 2.0 * b->pattern.rows * sizeof(int) +
                 (double)b->pattern.nnz * (double)(sizeof(int) + PrecisionBytes(precision));
  }
}

/* Of the rank's first so many parts. Only slices in single precision may be narrow. */
static void ShapeSlices(Arena *arena, const CsrMatrix *m, Precision precision, int block, int parts, Sell sliced[])
{
  Team *team = arena->team;
  int slices[MAX_PARTS] = {0}, steps[MAX_PARTS], indices[MAX_PARTS];

  for (int p = 0; p < parts; p++) slices[p] = Slices(m->part[p].rows);
  const PartArrays step_start = PartArraysCreate(arena, slices, sizeof(int)),
                   index_start = PartArraysCreate(arena, slices, sizeof(int));
  FOR_PARTS (team, p) {
    sliced[p] = (Sell){.rows = m->part[p].rows,
                       .columns = m->part[p].owned,
                       .slices = slices[p],
                       .step_start = step_start.at[p],
                       .index_start = index_start.at[p],
                       .base = precision == FP32 ? ArenaAllocate(arena, p, slices[p], sizeof(int)) : NULL,
                       .precision = precision,
                       .block = block};
    RUN(team, p, SliceShape, slices[p], .a = m->part[p], .m = sliced[p]);
    RUN(team, p, SliceWidth, slices[p], .m = sliced[p]);
  }
  PartArraysScan(team, step_start, slices, steps);
  PartArraysScan(team, index_start, slices, indices);
  FOR_PARTS (team, p) sliced[p].steps = steps[p], sliced[p].indices = indices[p];
}

static double SellBytes(const Sell *m)
{
  return (double)SLICE * m->steps * ValueBytes(m) + (m->remainder ? 4.0 * m->rows : 0) +
         ((double)SLICE * m->indices + (m->base ? 3.0 : 2.0) * m->slices) * sizeof(int);
}

/* An accelerator takes bands that are anchored at the nodes if those are smaller. The CPU would lose more, by having to
   gather x. */
void SellLayOut(Arena *arena, const CsrMatrix *m, Precision precision, SellMatrix *op)
{
  Team *team = arena->team;
  const int block = m->rows->block,
            candidates = block > 1 && m->rows->size == m->columns->size ? team->devices.accelerators : 0;
  Sell by_nodes[MAX_PARTS];

  *op = (SellMatrix){.halo = m->halo};
  ShapeSlices(arena, m, precision, 1, team->count, op->part);
  if (candidates) ShapeSlices(arena, m, precision, block, candidates, by_nodes);
  FOR_PARTS (team, p) {
    if (p < candidates && SellBytes(&by_nodes[p]) < SellBytes(&op->part[p])) op->part[p] = by_nodes[p];
    op->bytes += SellBytes(&op->part[p]);
    op->flops += 2.0 * m->part[p].nnz;
  }
  LayOutOffDiags(arena, m, precision, op);
}

void SellFill(Arena *contents, const CsrMatrix *m, const Scaling *scaling, const Origins *origins, SellMatrix *op)
{
  op->has_halves = false;
  FOR_PARTS (contents->team, p) {
    Sell *sliced = &op->part[p];
    op->bytes -= SellBytes(sliced);
    sliced->is_half = false;
    sliced->remainder = NULL;
    op->bytes += SellBytes(sliced);
    sliced->value =
        origins ? NULL : ArenaAllocate(contents, p, (int64_t)SLICE * sliced->steps, PrecisionBytes(sliced->precision));
    sliced->index = ArenaAllocate(contents, p, (int64_t)SLICE * sliced->indices, sizeof(int));
    RUN(contents->team, p, SliceFill, sliced->slices, .a = m->part[p], .m = *sliced, .scales = ScalesOn(scaling, p),
        .present = origins ? origins->present.at[p] : NULL);
    RUN(contents->team, p, OffDiagFill, op->offdiag[p].pattern.rows, .a = m->part[p], .offdiag = op->offdiag[p],
        .scales = ScalesOn(scaling, p), .place = origins ? origins->place.at[p] : NULL);
  }
}

void SellStore(Arena *arena, Arena *contents, const CsrMatrix *m, const Scaling *scaling, Precision precision,
               SellMatrix *op)
{
  if (!op->halo) SellLayOut(arena, m, precision, op);
  SellFill(contents, m, scaling, NULL, op);
}

PetscErrorCode SellHalve(Arena *contents, const DVec *scale, const bool on_part[], SellMatrix *op)
{
  Team *team = contents->team;
  HalveSlicesArgs k[MAX_PARTS] = {0};
  double misfits[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    const Sell *m = &op->part[p];
    if (on_part[p])
      k[p] = (HalveSlicesArgs){*m, ArenaAllocate(contents, p, (int64_t)SLICE * m->steps, sizeof(Half)),
                               VectorOn(scale, p), scale ? ArenaAllocate(contents, p, m->rows, sizeof(float)) : NULL};
    TeamRun(team, p, KERNEL_HalveSlices, SLICE * k[p].m.slices, &k[p]);
  }
  PetscCall(TeamSum(team, misfits));
  op->has_halves = misfits[0] == 0;
  FOR_PARTS (team, p) {
    Sell *m = &op->part[p];
    if (!k[p].half) continue;
    ArenaFree(contents, misfits[0] > 0 ? k[p].half : m->value);
    if (misfits[0] > 0) {
      ArenaFree(contents, k[p].remainder);
      continue;
    }
    op->bytes -= SellBytes(m);
    m->is_half = true;
    m->value = k[p].half;
    m->remainder = k[p].remainder;
    op->bytes += SellBytes(m);
  }
  PetscFunctionReturn(0);
}

typedef struct {
  const SellMatrix *op;
  Term x, term[3];
  const DVec *y;
  Precision precision;
  bool dot;
} Application;

static const void *At(Term term, int p) { return VectorOn(term.vector, p); }

static void ApplySlices(const Application *k, int p)
{
  const Term *t = k->term;
  TeamRun(k->op->halo->team, p, k->y->is_batch ? KERNEL_SellSpMM : KERNEL_SellSpMV, k->op->part[p].slices,
          &(SellSpMVArgs){.m = k->op->part[p],
                          .y = k->y->at[p],
                          .x = At(k->x, p),
                          .alpha = k->x.factor,
                          .u = At(t[0], p),
                          .a = t[0].factor,
                          .v = At(t[1], p),
                          .b = t[1].factor,
                          .w = At(t[2], p),
                          .c = t[2].factor,
                          .precision = k->precision,
                          .dot = k->dot});
}

static void ApplyOffDiag(const Application *k, int p)
{
  Team *team = k->op->halo->team;
  const OffDiagProductArgs arguments = {k->op->offdiag[p],       At(k->x, p), k->y->at[p],
                                        team->executor[p]->sums, k->x.factor, k->precision};
  if (k->y->is_batch) TeamRun(team, p, KERNEL_BatchCsrProduct, BATCH * arguments.offdiag.pattern.rows, &arguments);
  else if (arguments.offdiag.pattern.rows)
    TeamRun(team, p, k->dot ? KERNEL_OffDiagProductDot : KERNEL_OffDiagProduct, arguments.offdiag.pattern.rows,
            &arguments);
}

/* One thread drives all of a rank's parts. The CPU's keeps it busy, so that part goes last, and works ahead only while
   MPI has messages under way. Hidden or not, the arithmetic is the same. */
static PetscErrorCode ApplyParts(const Application *k, bool hide)
{
  const Halo *halo = k->op->halo;
  Team *team = halo->team;
  const int cpu = team->count - 1;
  int done = 0;

  PetscFunctionBegin;
  PetscCall(HaloPack(halo, k->x.vector->data, RowBytes(k->y)));
  while (hide && done < cpu) ApplySlices(k, done++);
  PetscCall(HaloSend(halo, RowBytes(k->y)));
  const bool travels = !halo->is_queued && team->posted;
  if (hide && travels) ApplySlices(k, done++);
  PetscCall(HaloUnpack(halo, k->x.vector->data, RowBytes(k->y)));
  FOR_PARTS (team, p) {
    if (p >= done) ApplySlices(k, p);
    if (halo->busy && HaloOverlaps(halo) && (p < cpu || travels)) ProfileAsOverlapped(team, p);
    ApplyOffDiag(k, p);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(const Application *k)
{
  const Halo *halo = k->op->halo;
  Team *team = halo->team;
  int terms = 0, streams = 1;

  PetscFunctionBegin;
  PetscCall(ApplyParts(k, halo->busy && HaloOverlaps(halo) && !ProfileRunsOneByOne(team)));

  for (int t = 0; t < 3; t++)
    terms += k->term[t].vector != NULL, streams += k->term[t].vector && k->term[t].vector != k->x.vector;
  PetscCall(LogWork(k->op->flops * (k->y->is_batch ? BATCH : 1), k->op->bytes));
  FOR_PARTS (team, p) {
    const double rows = k->op->part[p].rows;
    PetscCall(LogWork(2 * rows * (terms + k->dot), (rows * streams + halo->width[p]) * RowBytes(k->y)));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SpMVAdd(const DVec *y, const SellMatrix *a, Term x, Term u, Term v, Term w)
{
  if (a->phase) ProfileLabel(a->halo->team, a->phase, a->level);
  return Apply(&(Application){a, x, {u, v, w}, y, y->precision, false});
}

PetscErrorCode SpMVDot(const DVec *y, const SellMatrix *a, const DVec *x, Term u, double *dot)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(Apply(&(Application){a, {x, 1}, {u}, y, y->precision, true}));
  if (!dot) PetscFunctionReturn(0);
  PetscCall(TeamSum(a->halo->team, sum));
  *dot = sum[0];
  PetscFunctionReturn(0);
}

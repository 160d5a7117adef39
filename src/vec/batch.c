#include "batch.h"
#include "sys/log.h"

_Static_assert(BATCH == 8, "AllColumns() lists them");

DVec BatchCreate(Arena *arena, const Layout *layout, const int width[], Precision precision)
{
  DVec batch = VectorCreateColumns(arena, layout, width, precision, BATCH);
  batch.columns = 1;
  batch.is_batch = true;
  return batch;
}

/* Logs a column kernel that has moved so many bytes for each row, and adds up its sums if they are wanted. */
static PetscErrorCode Finish(const Layout *layout, int bytes, ByColumn sum[SUMS])
{
  const double *total[BATCH];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p) PetscCall(LogWork(bytes / 8.0 * layout->count[p], (double)bytes * layout->count[p]));
  if (!sum) PetscFunctionReturn(0);
  for (int c = 0; c < BATCH; c++) total[c] = TeamDeferSums(layout->team);
  PetscCall(TeamCheck(layout->team));
  for (int c = 0; c < BATCH; c++)
    for (int s = 0; s < SUMS; s++) sum[s].of[c] = total[c][s];
  PetscFunctionReturn(0);
}

PetscErrorCode BatchAdd(const DVec *y, const BatchTerm term[SUMS], const ByColumn *shift, const DVec *const other[SUMS],
                        ByColumn sum[SUMS])
{
  const Layout *layout = term[0].batch->layout;
  int bytes = RowBytes(y);
  FOR_PARTS (layout->team, p) {
    BatchCombineArgs k = {.y = VectorOn(y, p), .shift = shift ? *shift : AllColumns(0)};
    for (int s = 0; s < SUMS; s++) {
      k.term[s] = VectorOn(term[s].batch, p);
      k.factor[s] = term[s].factor;
      k.other[s] = other ? VectorOn(other[s], p) : NULL;
    }
    TeamRun(layout->team, p, KERNEL_BatchCombine, layout->count[p], &k);
  }
  for (int s = 0; s < SUMS; s++) bytes += RowBytes(term[s].batch) + (other && other[s] != y ? RowBytes(other[s]) : 0);
  return Finish(layout, bytes, sum);
}

PetscErrorCode BatchWeigh(const Layout *layout, const DVec *y, const DVec *weight, bool is_unsigned, BatchTerm x,
                          BatchDots *dots)
{
  const DVec *u = dots ? dots->u : NULL, *v = dots ? dots->v : NULL;
  ByColumn sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, BatchScale, layout->count[p], .y = VectorOn(y, p), .x = VectorOn(x.batch, p),
        .weight = VectorOn(weight, p), .u = VectorOn(u, p), .v = VectorOn(v, p), .factor = x.factor,
        .of_y = y ? y->precision : FP64, .of_x = x.batch ? x.batch->precision : FP64, .unsigned_weight = is_unsigned);
  PetscCall(Finish(layout, RowBytes(y) + RowBytes(weight) + RowBytes(x.batch) + RowBytes(u) + RowBytes(v),
                   dots ? sum : NULL));
  if (dots) *dots = (BatchDots){u, v, sum[0], sum[1], sum[2], sum[3]};
  PetscFunctionReturn(0);
}

PetscErrorCode BatchCGDirection(const DVec *x, ByColumn alpha, const DVec *p, ByColumn beta, WeightedBatch z)
{
  const Layout *layout = p->layout;
  FOR_PARTS (layout->team, q)
    RUN(layout->team, q, BatchDirection, layout->count[q], .x = VectorOn(x, q), .p = p->at[q], .z = z.term.batch->at[q],
        .weight = VectorOn(z.weight, q), .alpha = alpha, .beta = beta, .factor = z.term.factor,
        .of_z = z.term.batch->precision);
  return Finish(layout, 3 * RowBytes(x) + RowBytes(p) + RowBytes(z.term.batch) + RowBytes(z.weight), NULL);
}

PetscErrorCode BatchCGResidual(const DVec *r, ByColumn alpha, const DVec *w, WeightedBatch copy, ByColumn *r_dot_r)
{
  const Layout *layout = r->layout;
  const DVec *to = copy.term.batch;
  ByColumn sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, BatchResidual, layout->count[p], .r = r->at[p], .w = w->at[p],
        .weight = VectorOn(copy.weight, p), .copy = VectorOn(to, p), .alpha = alpha, .factor = copy.term.factor,
        .of_copy = to ? to->precision : FP64);
  PetscCall(Finish(layout, 3 * RowBytes(r) + RowBytes(to) + RowBytes(copy.weight), sum));
  *r_dot_r = sum[0];
  PetscFunctionReturn(0);
}

PetscErrorCode BatchNorms(const DVec *weight, const DVec *x, ByColumn *norm)
{
  BatchDots dots = {.u = NULL};

  PetscFunctionBegin;
  PetscCall(BatchWeigh(x->layout, NULL, weight, false, (BatchTerm){x, AllColumns(1)}, &dots));
  for (int c = 0; c < BATCH; c++) norm->of[c] = sqrt(dots.y_dot_y.of[c]);
  PetscFunctionReturn(0);
}

DVec BatchAsColumns(const DVec *batch)
{
  DVec columns = {.data = batch->data, .layout = batch->layout, .precision = batch->precision, .columns = BATCH};
  FOR_PARTS (batch->layout->team, p) columns.stride[p] = batch->layout->count[p];
  return columns;
}

void BatchInterleave(const DVec *batch, const DVec *columns, int count, bool to_batch)
{
  const Layout *layout = batch->layout;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, Interleave, BATCH * layout->count[p], .batch = batch->at[p], .columns = columns->at[p],
        .rows = columns->stride[p], .count = count, .to_batch = to_batch);
}

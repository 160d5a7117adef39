#include "null_modes.h"

static int64_t CountFrom(const Level *level) { return level ? level->null_modes + CountFrom(Coarser(level)) : 0; }

int64_t CountNullModes(const Hierarchy *h) { return CountFrom(&h->finest); }

static DVec CreateVector(Arena *work, const Level *level)
{
  return VectorCreate(work, level->layout, level->width, FP64);
}

/* x = the part of b in the null modes of this level and of those below it, in the level's scaling. */
static PetscErrorCode ProjectOnNullModes(Arena *work, const Level *level, const DVec *b, const DVec *x)
{
  const Transfer *t = level->transfer;

  PetscFunctionBegin;
  if (!level->null_modes) {
    PetscCall(VectorSet(x, 0));
  } else if (level->direct == SOLVED_DENSELY) {
    CsrMatrix projector = level->dense[0].null_projector;
    const LinOp op = LinOpFromDense(&projector);
    PetscCall(LinOpApply(&op, b, x, NULL));
  } else {
    PetscCall(VectorScaleIn(x, &level->is_null, (Term){b, 1}));
  }
  if (!CountFrom(Coarser(level))) PetscFunctionReturn(0);
  const DVec coarse_b = CreateVector(work, &t->coarse), coarse_x = CreateVector(work, &t->coarse);
  PetscCall(SpMV(&coarse_b, t->restriction, (Term){b, 1}, NO_TERM));
  PetscCall(ProjectOnNullModes(work, &t->coarse, &coarse_b, &coarse_x));
  PetscCall(SpMV(x, t->interpolation, (Term){&coarse_x, 1}, (Term){x, 1}));
  PetscFunctionReturn(0);
}

/* One random combination of the modes stands for them all. */
PetscErrorCode NullModesAreTrue(const Hierarchy *h, bool *are_true)
{
  const double negligible = 1e-24; /* of v^2: the error of a singular vector, where the true one is zero */
  const Level *finest = &h->finest;
  const Layout *layout = finest->layout;
  DVec shuffled[2];
  double sum[SUMS];
  Arena *work;

  PetscFunctionBegin;
  *are_true = true;
  if (!CountNullModes(h)) PetscFunctionReturn(0);
  PetscCall(ArenaOpen(h->scales, &work));
  const DVec noise = CreateVector(work, finest), v = CreateVector(work, finest), *product = &noise;
  PetscCall(VectorRandomize(&noise, 0, NULL));
  PetscCall(ProjectOnNullModes(work, finest, &noise, &v));
  for (int k = 0; k < 2; k++) {
    shuffled[k] = CreateVector(work, finest);
    PetscCall(VectorRandomize(&noise, 1 + k, &v));
    PetscCall(SpMV(&shuffled[k], finest->a, (Term){&noise, 1}, NO_TERM));
  }
  PetscCall(SpMV(product, finest->a, (Term){&v, 1}, NO_TERM));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, UncancelledRows, layout->count[p], .v = v.at[p], .product = product->at[p],
        .shuffled = {shuffled[0].at[p], shuffled[1].at[p]});
  PetscCall(TeamSum(work->team, sum));
  PetscCall(ArenaClose(&work));
  *are_true = !(sum[1] > negligible * sum[0]);
  PetscFunctionReturn(0);
}

/* Rows are divided by their diagonals, so that penalty rows hide nothing. An empty row takes the harmonic mean. */
PetscErrorCode EmptyRowsAreLoaded(const Hierarchy *h, const Residual *residual, const DVec *load, bool *are_loaded)
{
  const Layout *layout = h->finest.layout;
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, EmptyRowLoad, layout->count[p], .in = h->scale_in.at[p], .out = h->scale_out.at[p],
        .r = residual->r->at[p], .b = residual->b->at[p], .load = load->at[p]);
  PetscCall(TeamSum(layout->team, sum));
  const double size = sqrt(sum[0]), weight = sum[2] / (double)layout->size;
  *are_loaded = size > residual->atol && weight * size >= residual->rtol * sqrt(sum[1]);
  PetscFunctionReturn(0);
}

/* The load has to count both beside the whole of b, and beside b where the modes lie. So the rounding of a balanced
   load passes, and a small floating part is seen however large the rest is. Weights keep penalty rows from hiding it,
   but would hide a stiff part, so it is looked at both ways. */
PetscErrorCode NullSpaceIsLoaded(const Hierarchy *h, const Residual *residual, bool *is_loaded)
{
  const double rounding = 1e-5; /* of modes that are interpolated in float */
  const DVec *in = residual->transpose ? &h->scale_out : &h->scale_in;
  const DVec *out = residual->transpose ? &h->scale_in : &h->scale_out;
  const Layout *layout = h->finest.layout;
  double sum[SUMS];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(h->scales, &work));
  const DVec scaled = CreateVector(work, &h->finest), v = CreateVector(work, &h->finest);
  PetscCall(VectorScaleIn(&scaled, in, (Term){residual->r, 1}));
  PetscCall(ProjectOnNullModes(work, &h->finest, &scaled, &v));
  *is_loaded = false;
  for (int weighted = 0; weighted < 2 && !*is_loaded; weighted++) {
    FOR_PARTS (work->team, p)
      RUN(work->team, p, NullSpaceLoad, layout->count[p], .in = in->at[p], .out = out->at[p], .r = residual->r->at[p],
          .b = residual->b->at[p], .v = v.at[p], .weighted = weighted);
    PetscCall(TeamSum(work->team, sum));
    if (!(fabs(sum[0]) > fmax(sqrt(residual->rtol), rounding) * sum[1])) break;
    *is_loaded = sum[3] > 0 && sqrt(sum[2]) > fmax(residual->rtol * sqrt(sum[3]), residual->atol);
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

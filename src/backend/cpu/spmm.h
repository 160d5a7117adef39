/* One slice of the product with a batch. batch.c includes this once for each precision of the vectors, with Real and
   MultiplyBatch defined. */

/* Adds the steps of ROWS rows, whose sums stay in registers. */
#define ADD_STEPS(value_at, row_of_x)                                                                                  \
  for (int64_t step = 0, at = lane; step < r.steps; step++, at += SLICE) {                                             \
    _Pragma("GCC unroll 8")                                                                                            \
    for (int q = 0; q < ROWS; q++) {                                                                                   \
      const Real value = (Real)(value_at);                                                                             \
      const Reals *from = (row_of_x);                                                                                  \
      for (int v = 0; v < VECTORS; v++) sum[q][v] += value * from[v];                                                  \
    }                                                                                                                  \
  }

#define ADD_ANY_STEPS(value_at)                                                                                        \
  if (r.is_dia) ADD_STEPS(value_at, origin[q] + (int64_t)VECTORS * r.index[step])                                      \
  else if (r.is_16bit) ADD_STEPS(value_at, origin[0] + (int64_t)VECTORS * ((const Offset *)r.index)[at + q])           \
  else ADD_STEPS(value_at, origin[0] + (int64_t)VECTORS * r.index[at + q])

VECTORIZED static void MultiplyBatch(const SellSpMMArgs *k, int slice)
{
  enum { WIDTH = 32 / sizeof(Real), VECTORS = BATCH / WIDTH, ROWS = 8 / VECTORS };
  typedef Real Reals __attribute__((vector_size(WIDTH * sizeof(Real)), aligned(sizeof(Real)), may_alias));
  const Sell *m = &k->m;
  const int first = slice * SLICE, bytes = ValueBytes(m);
  const SellRow r = SellRowAt(m, first);
  const int64_t start = PlaceOfStep(&r, 0);
  const Reals *x = k->x, *term[] = {k->u, k->v, k->w};
  const Real factor[] = {(Real)k->a, (Real)k->b, (Real)k->c};

  Prefetch((const char *)m->value + start * bytes, (size_t)SLICE * r.steps * bytes);
  Prefetch(r.index, sizeof(int) * SLICE * (m->index_start[slice + 1] - m->index_start[slice]));
  for (int64_t at = 0; !r.is_dia && at < (int64_t)SLICE * r.steps; at++)
    __builtin_prefetch(x + (int64_t)VECTORS * (r.origin + (r.is_16bit ? ((const Offset *)r.index)[at] : r.index[at])),
                       0, 2);
  for (int lane = 0; lane < SLICE && lane < m->rows - first; lane += ROWS) {
    Reals sum[ROWS][VECTORS] = {0};
    const Reals *origin[ROWS];
    for (int q = 0; q < ROWS; q++)
      origin[q] = x + (int64_t)VECTORS * (r.is_dia ? BlockRow(m, first + lane + q) : r.origin);
    if (m->is_half) {
      ADD_ANY_STEPS(FromHalf(((const Half *)m->value)[start + at + q]))
    } else if (m->precision == FP32) {
      ADD_ANY_STEPS(((const float *)m->value)[start + at + q])
    } else {
      ADD_ANY_STEPS(((const double *)m->value)[start + at + q])
    }
#pragma GCC unroll 8
    for (int item = 0; item < ROWS * VECTORS; item++) {
      const int row = first + lane + item / VECTORS;
      const int64_t at = (int64_t)VECTORS * (first + lane) + item;
      if (row >= m->rows) break;
      Reals y = sum[item / VECTORS][item % VECTORS];
      if (m->remainder) y += (Real)m->remainder[row] * x[at];
      y *= (Real)k->alpha;
      for (int t = 0; t < 3; t++)
        if (term[t]) y += factor[t] * term[t][at];
      ((Reals *)k->y)[at] = y;
    }
  }
}

#undef ADD_STEPS
#undef ADD_ANY_STEPS
#undef Real
#undef MultiplyBatch

/* One slice of the SpMV, which returns its share of x.y. sell.c includes this once for each pair of precisions, with
   Value (the matrix's type), Real (the vectors') and MultiplySlice defined. Halves take the plain way. */

#define PRECISION_OF(type) _Generic((type)0, float : FP32, double : FP64)

#define ADD_GATHERED(columns, source)                                                                                  \
  for (int step = 0; step < steps; step++, value += SLICE, (columns) += SLICE) {                                       \
    Prefetch(value, SLICE * sizeof *value), Prefetch(columns, SLICE * sizeof *(columns));                              \
    _Pragma("GCC unroll 8")                                                                                            \
    for (int v = 0; v < VECTORS; v++) {                                                                                \
      Reals gathered = {0};                                                                                            \
      _Pragma("GCC unroll 8")                                                                                          \
      for (int lane = 0; lane < WIDTH; lane++) gathered[lane] = (source)[(columns)[v * WIDTH + lane]];                 \
      sum[v] += __builtin_convertvector(((const Values *)value)[v], Reals) * gathered;                                 \
    }                                                                                                                  \
  }

VECTORIZED static double MultiplySlice(const SellSpMVArgs *k, int slice)
{
  const Sell *m = &k->m;
  const int first = slice * SLICE, rows = m->rows - first < SLICE ? m->rows - first : SLICE;
  const int steps = m->step_start[slice + 1] - m->step_start[slice];
  const int *index = m->index + (int64_t)SLICE * m->index_start[slice];
  const Value *value = (const void *)((const char *)m->value + (int64_t)SLICE * m->step_start[slice] * ValueBytes(m));
  const Real *x = k->x;
  /* A sanitizer checks a whole vector at once, which is many times quicker than lane by lane. */
  enum { WIDTH = 32 / sizeof(Real), VECTORS = SLICE / WIDTH };
  typedef Real Reals __attribute__((vector_size(WIDTH * sizeof(Real)), aligned(sizeof(Real)), may_alias));
  typedef Value Values __attribute__((vector_size(WIDTH * sizeof(Value)), aligned(sizeof(Value)), may_alias));
  Reals sum[VECTORS] = {0};

  if (IsDia(m, slice) && m->block == 1 && !m->is_half) {
    for (int step = 0; step < steps; step++, value += SLICE) {
      const Reals *diagonal = (const Reals *)(x + first + index[step]);
      Prefetch(value, SLICE * sizeof *value);
#pragma GCC unroll 8
      for (int v = 0; v < VECTORS; v++)
        sum[v] += __builtin_convertvector(((const Values *)value)[v], Reals) * diagonal[v];
    }
  } else if (IsDia(m, slice) || m->is_half) {
    Real of_lane[SLICE]; /* `sum` stays in registers only while nothing indexes it by lane */
    for (int lane = 0; lane < SLICE; lane++)
      of_lane[lane] = (Real)RowProduct(m, x, first + lane, OneLane(), PRECISION_OF(Value), PRECISION_OF(Real));
    for (int lane = 0; m->remainder && lane < rows; lane++)
      of_lane[lane] += m->remainder[first + lane] * x[first + lane];
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++) sum[v] = ((const Reals *)of_lane)[v];
  } else if (BaseOf(m, slice) < 0) {
    ADD_GATHERED(index, x)
  } else {
    const Offset *offset = (const Offset *)index;
    const Real *from_base = x + m->base[slice];
    ADD_GATHERED(offset, from_base)
  }

  const void *term[] = {k->u, k->v, k->w};
  const Real factor[] = {(Real)k->a, (Real)k->b, (Real)k->c}, alpha = (Real)k->alpha;
  Real y[SLICE];
#pragma GCC unroll 8
  for (int v = 0; v < VECTORS; v++) ((Reals *)y)[v] = alpha * sum[v];
  for (int t = 0; t < 3; t++)
    if (term[t])
      for (int lane = 0; lane < rows; lane++) y[lane] += factor[t] * ((const Real *)term[t])[first + lane];
  for (int lane = 0; lane < rows; lane++) ((Real *)k->y)[first + lane] = y[lane];
  if (k->twin && memcmp(y, (const Real *)k->twin + first, rows * sizeof *y) != 0) CpuFlagFault(k->fault_flag);

  double dot = 0;
  if (k->dot) {
#pragma omp simd reduction(+ : dot)
    for (int lane = 0; lane < rows; lane++) dot += (double)x[first + lane] * y[lane];
  }
  return dot;
}

#undef ADD_GATHERED
#undef Value
#undef Real
#undef MultiplySlice

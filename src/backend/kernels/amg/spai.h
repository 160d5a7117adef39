/* The sparse approximate inverse W that minimises the Frobenius norm of I - W A on a given pattern (Bröker and Grote,
   2002). A is scaled so that the sizes in each row add up to about 1. Item i is a row. */
#pragma once
#include "backend/kernels/csr.h"
#include "backend/kernels/nodes.h"

enum { SPAI_LENGTH = 8, SPAI_TERMS = 24 };

/* Smaller entries get no place in W, and are taken to be orthogonal to all else. */
#define SPAI_NEGLIGIBLE 0.01

/* Scales a's values, and finds the length of W's row: the diagonal and the largest couplings. */
typedef struct {
  Csr a;
  const double *scale;
  double *value;
  int *length;
  int dense_row_limit;
} SpaiLengthArgs;

INLINE void SpaiLength(const SpaiLengthArgs *k, int i, Group g)
{
  int couplings = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    k->value[e] = k->scale[i] * k->a.values[e] * fabs(k->scale[k->a.colidx[e]]);
    couplings += k->a.colidx[e] != i && fabs(k->value[e]) > SPAI_NEGLIGIBLE;
  }
  couplings = GroupCount(g, couplings);
  if (k->a.rowptr[i + 1] - k->a.rowptr[i] > k->dense_row_limit) couplings = 0;
  if (!g.lane) k->length[i] = couplings < SPAI_LENGTH ? couplings + 1 : SPAI_LENGTH;
}

/* With J the row's columns, solves the normal equations A(J, :) A(J, :)' w = A(J, i). Both factors are the scaled A. A
   dense row gets no weight as a neighbour. It and a void one get the identity's row, as in l1-Jacobi. */
typedef struct {
  Csr w;
  Factors f;
  int dense_row_limit;
} SpaiRowsArgs;

/* The entries of A(J, :) so far, chained by a hash of their columns. Place 0 ends a chain. */
typedef struct {
  int count, column[SPAI_LENGTH * SPAI_TERMS + 1];
  float value[SPAI_LENGTH * SPAI_TERMS + 1];
  uint8_t row[SPAI_LENGTH * SPAI_TERMS + 1], next[SPAI_LENGTH * SPAI_TERMS + 1], head[128];
} SpaiTerms;

INLINE void SpaiChooseColumns(const Csr *a, int i, int n, int column[])
{
  float size[SPAI_LENGTH] = {0};
  for (int s = 0; s < n; s++) column[s] = i;
  for (int e = a->rowptr[i]; n > 1 && e < a->rowptr[i + 1]; e++) {
    const float candidate = (float)fabs(a->values[e]);
    int s = n - 1;
    if (a->colidx[e] == i || candidate <= size[s]) continue;
    for (; s > 1 && size[s - 1] < candidate; s--) size[s] = size[s - 1], column[s] = column[s - 1];
    size[s] = candidate, column[s] = a->colidx[e];
  }
}

/* Fills row r of the normal equations, from row j of A. Returns its right-hand side. */
INLINE double SpaiAddRow(const SpaiRowsArgs *k, int i, int r, int j, SpaiTerms *terms, double gram[])
{
  const Csr *a = RightRow(&k->f, &j);
  double side = 0;
  if (a->rowptr[j + 1] - a->rowptr[j] > k->dense_row_limit) return 0;
  for (int e = a->rowptr[j], left = SPAI_TERMS; e < a->rowptr[j + 1]; e++) {
    const double value = (float)a->values[e];
    const int column = a->colidx[e];
    gram[r] += value * value;
    if (column == i) side = value;
    else if (fabs(value) <= SPAI_NEGLIGIBLE || left == 1) continue;
    else left--;
    const int bucket = (int)((uint32_t)column * 0x9E3779B1U >> 25), at = ++terms->count;
    for (int t = terms->head[bucket]; t; t = terms->next[t])
      if (terms->column[t] == column) gram[terms->row[t]] += value * terms->value[t];
    terms->column[at] = column, terms->value[at] = (float)value, terms->row[at] = (uint8_t)r;
    terms->next[at] = terms->head[bucket], terms->head[bucket] = (uint8_t)at;
  }
  return side;
}

INLINE void SpaiRows(const SpaiRowsArgs *k, int i)
{
  const int first = k->w.rowptr[i], n = k->w.rowptr[i + 1] - first;
  double gram[SPAI_LENGTH * SPAI_LENGTH] = {0}, w[SPAI_LENGTH] = {0};
  int column[SPAI_LENGTH] = {0};
  SpaiTerms terms;
  terms.count = 0;
  memset(terms.head, 0, sizeof terms.head);
  SpaiChooseColumns(&k->f.a, i, n, column);
  for (int r = 0; r < n; r++) w[r] = SpaiAddRow(k, i, r, column[r], &terms, gram + (int64_t)r * n);
  const bool is_left_alone = gram[0] < SPAI_NEGLIGIBLE * SPAI_NEGLIGIBLE;
  Cholesky(gram, n, 1e-4);
  SolveLower(gram, n, w);
  SolveUpper(gram, n, w);
  for (int r = 0; r < n; r++) {
    k->w.colidx[first + r] = column[r];
    k->w.values[first + r] = is_left_alone ? !r : w[r];
  }
}

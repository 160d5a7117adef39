#include "arrays.h"

static void VisitInts(Visitor *visitor, int p, int *array, int64_t count)
{
  VisitArray(visitor, p, array, count, sizeof(int), false);
}

static void VisitRows(Visitor *visitor, int p, const Csr *rows)
{
  if (rows->rows) VisitInts(visitor, p, rows->rowptr, rows->rows + (int64_t)1);
  VisitInts(visitor, p, rows->colidx, rows->nnz);
}

static void VisitHalo(Visitor *visitor, int p, const Halo *halo)
{
  if (halo) VisitInts(visitor, p, halo->sent.at[p], CommPatternTotal(&halo->out, p));
}

void VisitVector(Visitor *visitor, const DVec *v)
{
  for (int c = 0; v->layout && c < v->columns; c++) {
    const DVec column = VectorColumn(v, c);
    FOR_PARTS (visitor->team, p)
      VisitArray(visitor, p, column.at[p], v->layout->count[p], PrecisionBytes(v->precision), true);
  }
}

void VisitCsr(Visitor *visitor, const CsrMatrix *m)
{
  FOR_PARTS (visitor->team, p) {
    VisitRows(visitor, p, &m->part[p]);
    VisitArray(visitor, p, m->part[p].values, m->part[p].nnz, sizeof(double), true);
    VisitHalo(visitor, p, m->halo);
  }
}

void VisitSell(Visitor *visitor, const SellMatrix *a)
{
  FOR_PARTS (visitor->team, p) {
    const Sell *m = &a->part[p];
    const OffDiag *b = &a->offdiag[p];
    if (!a->halo || !m->slices) continue;
    VisitInts(visitor, p, m->step_start, m->slices + 1);
    VisitInts(visitor, p, m->index_start, m->slices + 1);
    VisitInts(visitor, p, m->base, m->slices);
    VisitInts(visitor, p, m->index, (int64_t)SLICE * m->indices);
    /* Halves go in pairs. */
    VisitArray(visitor, p, m->value, (int64_t)SLICE * m->steps >> m->is_half, PrecisionBytes(m->precision), true);
    VisitArray(visitor, p, m->remainder, m->rows, sizeof(float), true);
    VisitRows(visitor, p, &b->pattern);
    VisitInts(visitor, p, b->row, b->pattern.rows);
    VisitArray(visitor, p, b->value, b->pattern.nnz, PrecisionBytes(b->precision), true);
  }
  FOR_PARTS (visitor->team, p) VisitHalo(visitor, p, a->halo);
}

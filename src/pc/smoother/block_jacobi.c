/* Nodal block Jacobi: W is the inverse of the nodes' diagonal blocks. Each row's diagonal first grows by the l1 norm of
   its entries outside the block, so that the spectrum of W A lies in (0, 1] (Baker, Falgout, Kolev and Yang, 2011). */
#include "smoother.h"
#include "sys/log.h"

typedef struct {
  DVec inverse; /* `block` numbers for each row */
  int block;
} BlockJacobi;

static PetscErrorCode SetUp(Smoother *s, const SmootherSetup *setup)
{
  Team *team = setup->arena->team;
  const CsrMatrix *a = setup->a;
  BlockJacobi *data;
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(setup->arena, 1, &data));
  *data = (BlockJacobi){VectorCreateColumns(setup->arena, a->rows, NULL, FP64, setup->block), setup->block};
  FOR_PARTS (team, p)
    RUN(team, p, InvertNodeBlocks, a->part[p].rows / data->block, .a = a->part[p], .scale = VectorOn(setup->scale, p),
        .inverse = data->inverse.at[p], .owned_share = 1, .ghost_share = 1, .block = data->block);
  PetscCall(TeamSum(team, sum));
  s->data = data;
  s->not_finite = sum[0];
  s->singular = sum[1];
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(const Smoother *s, bool transpose, const DVec *y, Term r, Term u, Term v)
{
  const BlockJacobi *data = s->data;
  const Layout *layout = y->layout;

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p) {
    const double rows = layout->count[p];
    RUN(layout->team, p, Relax, layout->count[p], .precision = y->precision, .y = y->at[p],
        .inverse = data->inverse.at[p], .r = r.vector->at[p], .factor = r.factor, .u = VectorOn(u.vector, p),
        .a = u.factor, .v = VectorOn(v.vector, p), .b = v.factor, .block = data->block, .transpose = transpose);
    PetscCall(LogWork(2 * rows * (data->block + 2), rows * (8 * data->block + 4 * PrecisionBytes(y->precision))));
  }
  PetscFunctionReturn(0);
}

static void ListArrays(const void *smoother, Visitor *visitor)
{
  VisitVector(visitor, &((const BlockJacobi *)((const Smoother *)smoother)->data)->inverse);
}

const SmootherType block_jacobi_smoother = {.name = "block_jacobi",
                                            .description = "block l1-Jacobi",
                                            .setup = SetUp,
                                            .smooth = SmoothByPolynomial,
                                            .relax = Apply,
                                            .arrays = ListArrays};

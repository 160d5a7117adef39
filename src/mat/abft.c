#include "abft.h"
#include "sys/faults/detector.h"

/* Whether u.y and v.x differ by more than the tolerance. An input that is not finite is no fault of M's. */
static PetscErrorCode Mismatch(const AbftOp *abft, const DVec *x, const DVec *y, double tolerance, bool *differs)
{
  const Layout *layout = x->layout;
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, AbftSums, layout->count[p], .precision = x->precision, .v_precision = abft->v.precision,
        .x = x->at[p], .y = y->at[p], .v = abft->v.at[p], .first = layout->first[p]);
  PetscCall(TeamSum(layout->team, sum));
  const double size = sqrt(sum[2]) + sqrt(sum[3]);
  *differs = isfinite(sum[3]) && !(fabs(sum[0] - sum[1]) <= tolerance * size && isfinite(size));
  PetscFunctionReturn(0);
}

PetscErrorCode AbftSetUp(Arena *arena, const LinOp *op, const LinOp *transpose, const Layout *layout,
                         Precision precision, double tolerance, AbftOp *abft)
{
  const double margin = 8;
  bool differs = true;
  Arena *work;

  PetscFunctionBegin;
  if (!transpose) transpose = op;
  *abft = (AbftOp){*op, VectorCreate(arena, layout, NULL, precision), tolerance, false};
  PetscCall(ArenaOpen(arena, &work));
  const DVec u = VectorCreate(work, layout, transpose->width, precision);
  const DVec x = VectorCreate(work, layout, op->width, precision);
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, AbftWeights, layout->count[p], .precision = precision, .u = u.at[p],
        .first = layout->first[p]);
  PetscCall(LinOpApply(transpose, &u, &abft->v, NULL));
  PetscCall(VectorRandomize(&x, 1, NULL));
  PetscCall(LinOpApply(op, &x, &u, NULL));
  PetscCall(Mismatch(abft, &x, &u, tolerance / margin, &differs));
  PetscCall(ArenaClose(&work));
  abft->is_usable = !differs;
  PetscFunctionReturn(0);
}

/* The check does not cover fused dots, so those get a kernel of their own. */
static PetscErrorCode ApplyChecked(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  const AbftOp *abft = context;
  FaultDetector *detector = x->layout->team->detector;
  bool differs = false;

  PetscFunctionBegin;
  if (!detector || detector->redundancy != YOKE_REDUNDANCY_CHECKSUM) {
    PetscCall(LinOpApply(&abft->inner, x, y, dots));
    PetscFunctionReturn(0);
  }
  detector->skips_redundancy = true;
  PetscCall(LinOpApply(&abft->inner, x, y, NULL));
  detector->skips_redundancy = false;
  PetscCall(Mismatch(abft, x, y, abft->tolerance, &differs));
  detector->has_fault |= differs;
  if (dots) PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

LinOp LinOpFromAbft(AbftOp *abft, LinOp plain)
{
  return abft->is_usable ? (LinOp){ApplyChecked, abft, abft->inner.width} : plain;
}

#include "linop.h"
#include "sys/timing/profile.h"

static PetscErrorCode ApplySell(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  const SellMatrix *a = context;

  PetscFunctionBegin;
  if (dots && dots->u == x && !dots->v && !dots->needs_norm) {
    dots->is_deferred = dots->may_defer && KeepsScalars(x->layout);
    PetscCall(SpMVDot(y, a, x, NO_TERM, dots->is_deferred ? NULL : &dots->y_dot_u));
  } else {
    PetscCall(SpMV(y, a, (Term){x, 1}, NO_TERM));
    if (dots) PetscCall(VectorDots(y, dots));
  }
  PetscFunctionReturn(0);
}

LinOp LinOpFromSell(SellMatrix *a) { return (LinOp){ApplySell, a, a->halo->width}; }

static PetscErrorCode ApplyDiagonal(void *diagonal, const DVec *x, const DVec *y, DotProducts *dots)
{
  return VectorScaleOut(y, diagonal, false, (Term){x, 1}, dots);
}

LinOp LinOpFromDiagonal(DVec *diagonal) { return (LinOp){ApplyDiagonal, diagonal, NULL}; }

static PetscErrorCode ApplyLogged(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  const LoggedOp *logged = context;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(logged->event, 0, 0, 0, 0));
  PetscCall(LinOpApply(&logged->inner, x, y, dots));
  PetscCall(PetscLogEventEnd(logged->event, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

LinOp LinOpFromLogged(LoggedOp *logged) { return (LinOp){ApplyLogged, logged, logged->inner.width}; }

static int ExponentOf(double size) { return isnormal(size) ? ilogb(size) : 0; }

/* The unit is a power of two, which brings the input into float's range and changes no digit of the result. */
static PetscErrorCode ApplyInUnit(ScaledOp *s, const Scalar unit[2], const DVec *x, const DVec *y, DotProducts *dots)
{
  const Layout *layout = x->layout;
  Scalar shift[2] = {{0, NULL}};

  PetscFunctionBegin;
  ProfileLabel(layout->team, "level", 0);
  if (!s->has_input) PetscCall(VectorScaleInBy(s->in, s->scale_in, x, unit[0]));
  s->has_input = false;
  PetscCall(LinOpApply(&s->inner, s->in, s->out, NULL));
  if (s->removes_mean) {
    PetscCall(VectorScaleOutBy(NULL, s->scale_out, true, s->out, unit[1], shift[0], NULL));
    PetscCall(ScalarsDerive(layout, (DeriveScalarsArgs){.formula = MULTIPLE, .a = -1 / (double)layout->size},
                            s->scalars, 2, shift));
  }
  PetscCall(VectorScaleOutBy(y, s->scale_out, true, s->out, unit[1], shift[0], dots));
  PetscFunctionReturn(0);
}

/* For a symmetric operator sqrt |x.y| is about the scaled input's size. In CG it changes slowly, so the last one saves
   a pass. If it proves far off, the inner numbers may have left their range, and the work is done again. */
static PetscErrorCode ApplyScaled(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  ScaledOp *s = context;
  const bool learns_size = s->is_symmetric && dots && dots->u == x;
  const double guess = s->size;
  Scalar unit[2] = {{ldexp(1, -ExponentOf(guess)), NULL}, {ldexp(1, ExponentOf(guess)), NULL}};

  PetscFunctionBegin;
  if (learns_size && isnormal(guess)) {
    PetscCall(ApplyInUnit(s, unit, x, y, dots));
    if (s->trusts_size) PetscFunctionReturn(0);
    s->size = sqrt(fabs(dots->y_dot_u));
    if (s->size >= 0x1p-60 * guess && isfinite(s->size)) PetscFunctionReturn(0);
  }
  s->has_input = false;
  PetscCall(VectorUnit(s->scale_in, x, s->scalars, unit));
  PetscCall(ApplyInUnit(s, unit, x, y, dots));
  s->size = learns_size ? sqrt(fabs(dots->y_dot_u)) : 0;
  PetscFunctionReturn(0);
}

ScaledCopy ScaledOpExpect(ScaledOp *s)
{
  s->has_input = s->is_symmetric && isnormal(s->size);
  return s->has_input ? (ScaledCopy){s->in, s->scale_in, ldexp(1, -ExponentOf(s->size))} : (ScaledCopy){NULL, NULL, 0};
}

LinOp LinOpFromScaled(ScaledOp *scaled) { return (LinOp){ApplyScaled, scaled, NULL}; }

PetscErrorCode RemoveNullSpace(const ProjectedOp *projected, const DVec *y, DotProducts *dots)
{
  PetscFunctionBegin;
  ProfileLabel(y->layout->team, "null space", -1);
  if (projected->has_constant) PetscCall(VectorShift(y, -dots->sum / (double)y->layout->size));
  for (int c = 0; c < projected->basis.columns; c++) {
    const DVec q = VectorColumn(&projected->basis, c);
    DotProducts share = {.u = &q};
    PetscCall(VectorDots(y, &share));
    PetscCall(VectorAXPBY(y, (Term){y, 1}, (Term){&q, -share.y_dot_u}));
  }
  PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode ApplyProjected(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  const ProjectedOp *projected = context;
  DotProducts found = dots ? *dots : (DotProducts){.u = NULL};

  PetscFunctionBegin;
  found.needs_norm = true;
  PetscCall(LinOpApply(projected->inner, x, y, &found));
  PetscCall(RemoveNullSpace(projected, y, &found));
  if (dots) *dots = found;
  PetscFunctionReturn(0);
}

LinOp LinOpFromProjected(ProjectedOp *projected) { return (LinOp){ApplyProjected, projected, projected->inner->width}; }

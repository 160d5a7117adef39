/* l1-Jacobi, for a level of multigrid. The level's scale has made W the identity, so each step is one fused product.
   The first step from zero is a multiple of b, and costs nothing. */
#include "smoother.h"

static PetscErrorCode Smooth(const Smoother *s, const Sweep *sweep, Term *x)
{
  Term previous = NO_TERM;

  PetscFunctionBegin;
  for (int k = 0; k < s->degree; k++) {
    const SmootherStep step = SmootherStepAt(s, k);
    const Term b = {sweep->b, step.weight};
    const Term next = x->vector ? (Term){SweepTarget(sweep, *x, k == s->degree - 1), 1} : b;
    if (x->vector)
      PetscCall(SpMVAdd(next.vector, &s->a[sweep->transpose], (Term){x->vector, -step.weight * x->factor},
                        (Term){x->vector, (1 + step.momentum) * x->factor},
                        (Term){previous.vector, -step.momentum * previous.factor}, b));
    previous = *x;
    *x = next;
  }
  if (sweep->out && x->vector != sweep->out) {
    PetscCall(VectorAXPBY(sweep->out, *x, NO_TERM));
    *x = (Term){sweep->out, 1};
  }
  PetscFunctionReturn(0);
}

const SmootherType jacobi_smoother = {
    .name = "jacobi", .description = "l1-Jacobi", .smooth = Smooth, .takes_batches = true};

#include "smoother.h"
#include <strings.h>

/* Type NAME is the SmootherType NAME_smoother. */
#define SMOOTHER_TYPES(X) X(jacobi) X(block_jacobi) X(gauss_seidel) X(fsai) X(spai)

#define DECLARE(name) extern const SmootherType name##_smoother;
#define ADDRESS(name) &name##_smoother,
SMOOTHER_TYPES(DECLARE)
const SmootherType *const smoother_types[] = {SMOOTHER_TYPES(ADDRESS) NULL};

const SmootherType *SmootherTypeNamed(const char name[])
{
  const SmootherType *const *type = smoother_types;
  while (*type && strcasecmp((*type)->name, name) != 0) type++;
  return *type;
}

/* Chebyshev's polynomials of the fourth kind need no lower bound on the spectrum. They come near those that minimise
   the bound on a V-cycle's rate, of which the second has the roots 2 / sqrt 5 and (5 - sqrt 5) / 10 (Lottes, 2023). */
SmootherStep SmootherStepAt(const Smoother *s, int k)
{
  if (!s->uses_chebyshev) return (SmootherStep){0, s->damping / s->radius};
  if (s->serves_cycle && s->degree == 2) return (SmootherStep){0, (k ? 5 + sqrt(5) : sqrt(5)) / 2 / s->radius};
  return (SmootherStep){k ? (2.0 * k - 1) / (2 * k + 3) : 0, (8.0 * k + 4) / (2 * k + 3) / s->radius};
}

const DVec *SweepTarget(const Sweep *sweep, Term x, bool is_last)
{
  if (is_last && sweep->out) return sweep->out;
  return x.vector == &sweep->work[0] ? &sweep->work[1] : &sweep->work[0];
}

PetscErrorCode SmoothByPolynomial(const Smoother *s, const Sweep *sweep, Term *x)
{
  Term previous = NO_TERM;

  PetscFunctionBegin;
  for (int k = 0; k < s->degree; k++) {
    const SmootherStep step = SmootherStepAt(s, k);
    const DVec *r = x->vector ? &sweep->work[2] : sweep->b, *next = SweepTarget(sweep, *x, k == s->degree - 1);
    if (x->vector) PetscCall(SpMV(r, &s->a[sweep->transpose], (Term){x->vector, -x->factor}, (Term){sweep->b, 1}));
    PetscCall(s->type->relax(s, sweep->transpose, next, (Term){r, step.weight},
                             (Term){x->vector, (1 + step.momentum) * x->factor},
                             (Term){previous.vector, -step.momentum * previous.factor}));
    previous = *x;
    *x = (Term){next, 1};
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ApplyRelaxation(void *smoother, const DVec *x, const DVec *y, DotProducts *dots)
{
  const Smoother *s = smoother;

  PetscFunctionBegin;
  PetscCall(s->type->relax(s, false, y, (Term){x, 1}, NO_TERM, NO_TERM));
  if (dots) PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

LinOp LinOpFromRelaxation(Smoother *smoother) { return (LinOp){ApplyRelaxation, smoother, smoother->a->halo->width}; }

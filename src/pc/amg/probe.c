#include "probe.h"
#include "cycle.h"
#include "null_modes.h"
#include "pc/smoother/spectrum.h"

PetscErrorCode EstimateCondition(Hierarchy *h, double *condition)
{
  const LinOp cycle = LinOpFromCycle(h, false);
  Spectrum found;

  PetscFunctionBegin;
  PetscCall(EstimateSpectrum(h->scales, h->finest.layout, h->finest.a, &cycle, CountNullModes(h) > 0, &found));
  *condition = found.least > 0 ? found.most / found.least : 1;
  PetscFunctionReturn(0);
}

/* A cycle on noise brings out the errors of least energy. Chebyshev's iteration on A x = 0, preconditioned by the
   cycle, then damps those that the hierarchy knows, whose eigenvalues lie between `slow` and 1. */
PetscErrorCode FindSlowError(Hierarchy *h, int seed, const DVec *error)
{
  const int steps = 12;
  const double slow = 0.1, most = 1.05, centre = (most + slow) / 2, radius = (most - slow) / 2;
  const LinOp cycle = LinOpFromCycle(h, false);
  DVec vector[4];
  const DVec *x = &vector[0], *r = &vector[1], *z = &vector[2], *step = &vector[3];
  double rho = radius / centre, norm;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(h->scales, &work));
  for (int k = 0; k < 4; k++) vector[k] = VectorCreate(work, h->finest.layout, h->finest.width, h->options.precision);
  PetscCall(VectorRandomize(r, seed, NULL));
  PetscCall(LinOpApply(&cycle, r, x, NULL));
  for (int k = 0; k < steps; k++) {
    const double next = 1 / (2 * centre / radius - rho);
    PetscCall(SpMV(r, h->finest.a, (Term){x, -1}, NO_TERM));
    PetscCall(LinOpApply(&cycle, r, z, NULL));
    PetscCall(VectorAXPBY(step, (Term){z, k ? 2 * next / radius : 1 / centre}, k ? (Term){step, next * rho} : NO_TERM));
    PetscCall(VectorAXPBY(x, (Term){x, 1}, (Term){step, 1}));
    if (k) rho = next;
  }
  PetscCall(VectorNorm(x, &norm));
  PetscCall(VectorScaleOut(error, &h->scale_out, true, (Term){x, norm > 0 ? 1 / norm : 0}, NULL));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* Smoothing leaves those of noise. What it leaves under diffusion is less, and falls like sweeps^(-dimensions / 4). */
PetscErrorCode HasLargeNearNullSpace(const Hierarchy *h, bool *has)
{
  enum { SWEEPS = 64 };
  const Level *finest = &h->finest;
  const DVec *x = finest->vectors[h->options.precision].work;
  double norm[3];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(&x[0], 0, NULL));
  for (int sweep = 0; sweep <= 2 * SWEEPS; sweep++) {
    const DVec *now = &x[sweep % 2];
    if (sweep % SWEEPS == 0) PetscCall(VectorNorm(now, &norm[sweep / SWEEPS]));
    PetscCall(SpMV(&x[1 - sweep % 2], finest->a, (Term){now, -1.5}, (Term){now, 1}));
  }
  *has = norm[2] > 0.25 * norm[0] && norm[2] > 0.95 * norm[1] && norm[2] <= norm[1];
  PetscFunctionReturn(0);
}

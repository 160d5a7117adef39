#include "units.h"

DVec InvertLevelDiagonal(const LevelSetup *setup)
{
  Team *team = setup->arena->team;
  const int *width = setup->a.halo->width;
  const DVec inverse = LevelVector(setup, true);
  FOR_PARTS (team, p)
    RUN(team, p, InverseDiagonal, width[p], .y = inverse.at[p], .inv_sqrt_diag = setup->inv_sqrt_diag.at[p]);
  return inverse;
}

PetscErrorCode FindSmoothError(const LevelSetup *setup, DVec *v)
{
  enum { SWEEPS = 24 };
  return RelaxOnZero(setup, SWEEPS, true, v);
}

/* The least-squares solution of x[l] - x[k] = difference[k][l] over the pairs that have one, by Gauss-Seidel. */
static void FitDifferences(int n, double difference[MAX_BLOCK][MAX_BLOCK], double x[MAX_BLOCK])
{
  enum { SWEEPS = 1000 };
  for (int sweep = 0; sweep < SWEEPS; sweep++)
    for (int l = 0; l < n; l++) {
      double sum = 0;
      int pairs = 0;
      for (int k = 0; k < n; k++) {
        if (k == l || !isfinite(difference[k][l])) continue;
        sum += x[k] + difference[k][l];
        pairs++;
      }
      if (pairs) x[l] = sum / pairs;
    }
}

/* With m_kl the sum of the couplings of component k to l, the factors should give m_kl c_l = m_lk c_k. */
PetscErrorCode BalanceComponents(const LevelSetup *setup, DVec *right, bool *is_balanced)
{
  const double tolerated = 2;
  Team *team = setup->arena->team;
  const CsrMatrix *a = &setup->a;
  const int block = a->rows->block;
  double difference[MAX_BLOCK][MAX_BLOCK], logarithm[MAX_BLOCK] = {0}, factor[MAX_BLOCK], sum[SUMS];
  double least = INFINITY, most = 0;

  PetscFunctionBegin;
  for (int k = 0; k < block; k++)
    for (int l = k + 1; l < block; l++) {
      FOR_PARTS (team, p)
        RUN(team, p, CoupleComponents, a->part[p].rows, .a = a->part[p], .block = block, .first = k, .second = l);
      PetscCall(TeamSum(team, sum));
      difference[k][l] = sum[0] > 0 && sum[1] > 0 ? log(sum[1]) - log(sum[0]) : (double)NAN;
      difference[l][k] = -difference[k][l];
    }
  FitDifferences(block, difference, logarithm);
  for (int k = 0; k < block; k++) {
    factor[k] = exp(logarithm[k]);
    least = fmin(least, factor[k]);
    most = fmax(most, factor[k]);
  }
  *is_balanced = most <= tolerated * least;
  if (*is_balanced) PetscFunctionReturn(0);
  *right = LevelVector(setup, true);
  FOR_PARTS (team, p) {
    const double *factors = ArenaUpload(setup->arena, p, factor, block, sizeof *factor);
    RUN(team, p, ComponentFactors, a->halo->width[p], .y = right->at[p], .factor = factors, .block = block);
  }
  PetscFunctionReturn(0);
}

#include "units.h"

Field InvertDiagonalOfStage(const Stage *stage)
{
  Team *team = stage->scope->team;
  const int *width = stage->a.halo->width;
  const Field inverse = FieldCreate(stage->scope, width, sizeof(double));
  FOR_PARTS (team, p) RUN(team, p, InverseDiagonal, width[p], .y = inverse.at[p], .root = stage->root.at[p]);
  return inverse;
}

PetscErrorCode FindSmoothError(const Stage *stage, Field *v)
{
  enum { SWEEPS = 24 };
  return RelaxOnZero(stage, SWEEPS, true, v);
}

/* The least-squares solution of x[l] - x[k] = difference[k][l] over the pairs that have one, by Gauss-Seidel. */
static void FitDifferences(int n, double difference[MOST_MODES][MOST_MODES], double x[MOST_MODES])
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
PetscErrorCode BalanceComponents(const Stage *stage, Field *right, bool *is_balanced)
{
  const double tolerated = 2;
  Team *team = stage->scope->team;
  const Matrix *a = &stage->a;
  const int block = a->rows->block;
  double difference[MOST_MODES][MOST_MODES], logarithm[MOST_MODES] = {0}, factor[MOST_MODES], sum[SUMS];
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
  *right = FieldCreate(stage->scope, a->halo->width, sizeof(double));
  FOR_PARTS (team, p) {
    const double *factors = PartCopy(stage->scope, p, factor, block, sizeof *factor);
    RUN(team, p, ComponentFactors, a->halo->width[p], .y = right->at[p], .factor = factors, .block = block);
  }
  PetscFunctionReturn(0);
}

#include "lanczos.h"
#include "pc/smoother/spectrum.h"

PetscErrorCode LanczosAdd(Lanczos *l, double alpha, double beta)
{
  PetscFunctionBegin;
  if (beta == 0) {
    l->size = 0;
    l->last_alpha = 1;
  }
  if (l->size == l->capacity) {
    l->capacity = 2 * l->capacity + 32;
    PetscCall(PetscRealloc(l->capacity * sizeof *l->row, &l->row));
  }
  l->row[l->size][0] = 1 / alpha + fabs(beta) / l->last_alpha;
  l->row[l->size++][1] = sqrt(fabs(beta)) / l->last_alpha;
  l->last_alpha = alpha;
  PetscFunctionReturn(0);
}

PetscErrorCode LanczosEigenvalues(const Lanczos *l, double values[])
{
  double *beside;

  PetscFunctionBegin;
  if (!l->size) PetscFunctionReturn(0);
  PetscCall(PetscMalloc1(l->size, &beside));
  for (PetscInt i = 0; i < l->size; i++) {
    values[i] = l->row[i][0];
    beside[i] = l->row[i][1];
  }
  PetscCall(TridiagonalEigenvalues(l->size, values, beside + 1));
  PetscCall(PetscFree(beside));
  PetscFunctionReturn(0);
}

PetscErrorCode LanczosReset(Lanczos *l)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(l->row));
  *l = (Lanczos){.size = 0};
  PetscFunctionReturn(0);
}

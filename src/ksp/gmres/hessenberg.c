#include "hessenberg.h"

PetscErrorCode HessenbergCreate(Arena *arena, int n, double norm, Hessenberg *q)
{
  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, n * (n + 1) / 2, &q->triangle));
  PetscCall(HOST_ARRAY(arena, n, &q->cosine));
  PetscCall(HOST_ARRAY(arena, n, &q->sine));
  PetscCall(HOST_ARRAY(arena, n + 1, &q->right));
  PetscCall(HOST_ARRAY(arena, n, &q->y));
  q->right[0] = norm;
  PetscFunctionReturn(0);
}

bool HessenbergRotate(const Hessenberg *q, int j, double below)
{
  double *h = HessenbergColumn(q, j);
  for (int i = 0; i < j; i++) {
    const double upper = q->cosine[i] * h[i] + q->sine[i] * h[i + 1];
    h[i + 1] = q->cosine[i] * h[i + 1] - q->sine[i] * h[i];
    h[i] = upper;
  }
  const double length = hypot(h[j], below);
  if (!isnormal(length)) return false;
  q->cosine[j] = h[j] / length;
  q->sine[j] = below / length;
  h[j] = length;
  q->right[j + 1] = -q->sine[j] * q->right[j];
  q->right[j] *= q->cosine[j];
  return true;
}

void HessenbergSolve(const Hessenberg *q, int n)
{
  for (int j = 0; j < n; j++) q->y[j] = q->right[j];
  for (int j = n - 1; j >= 0; j--) {
    const double *h = HessenbergColumn(q, j);
    q->y[j] /= h[j];
    for (int i = 0; i < j; i++) q->y[i] -= q->y[j] * h[i];
  }
}

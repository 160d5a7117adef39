#include "krylov.h"

PetscErrorCode WorkspaceCreate(Arena *arena, const Layout *layout, Precision precision, const LinOp *a, const LinOp *m,
                               int capacity, Workspace *workspace)
{
  *workspace = (Workspace){.arena = arena, .layout = layout, .precision = precision};
  FOR_PARTS (layout->team, p)
    workspace->width[p] = PetscMax((a->width ? a->width : layout->count)[p], m->width ? m->width[p] : 0);
  return ArenaHostMemory(arena, capacity * sizeof(DVec *), &workspace->vector);
}

PetscErrorCode WorkspaceGet(const Workspace *w, int k, const DVec **v)
{
  PetscFunctionBegin;
  if (!w->vector[k]) {
    PetscCall(HOST_ARRAY(w->arena, 1, &w->vector[k]));
    *w->vector[k] = VectorCreate(w->arena, w->layout, w->width, w->precision);
  }
  *v = w->vector[k];
  PetscFunctionReturn(0);
}

PetscErrorCode KrylovUpdate(Krylov *k, double alpha, const DVec *p, const DVec *w)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorCGUpdate(k->x, k->r, (Scalar){alpha, NULL}, p, w, (ScaledCopy){NULL, NULL, 0}));
  PetscCall(TeamSum(k->x->layout->team, sum));
  k->r_dot_r = sum[0];
  PetscFunctionReturn(0);
}

PetscErrorCode RichardsonSolve(Krylov *k, const DVec *z, const DVec *w)
{
  PetscFunctionBegin;
  while (!k->status) {
    PetscCall(LinOpApply(k->m, k->r, z, NULL));
    PetscCall(LinOpApply(k->a, z, w, NULL));
    PetscCall(KrylovUpdate(k, 1, z, w));
    k->iterations++;
    PetscCall(k->test(k));
  }
  PetscFunctionReturn(0);
}

/* Yee's scheme for curl curl + sigma and grad div + sigma, on a grid of unit cells with natural boundaries. */
#include "matrices.h"

/* Each vertex numbers the edges that start at it. One that would leave the grid has a row of the identity. */
static PetscErrorCode AddVertex(const TestEdges *e, PetscInt vertex, const PetscInt at[3], Mat A, Mat gradient)
{
  const PetscInt n = e->dimension, stride[3] = {1, e->points, e->points * e->points};
  const PetscScalar sign[4] = {1, 1, -1, -1};
  PetscScalar face[16];

  PetscFunctionBeginUser;
  for (int k = 0; k < 16; k++) face[k] = sign[k / 4] * sign[k % 4];
  for (int d = 0; d < n; d++) {
    const PetscInt edge = n * vertex + d;
    const bool is_inside = at[d] + 1 < e->points;
    PetscCall(MatSetValue(A, edge, edge, !is_inside ? 1 : 2 * at[0] < e->points ? e->left : e->right, ADD_VALUES));
    if (!is_inside) continue;
    PetscCall(MatSetValues(gradient, 1, &edge, 2, (PetscInt[]){vertex, vertex + stride[d]}, (PetscScalar[]){-1, 1},
                           INSERT_VALUES));
    for (int other = d + 1; other < n; other++) {
      const PetscInt around[] = {edge, n * (vertex + stride[d]) + other, n * (vertex + stride[other]) + d,
                                 n * vertex + other};
      if (at[other] + 1 < e->points) PetscCall(MatSetValues(A, 4, around, 4, around, face, ADD_VALUES));
    }
  }
  PetscFunctionReturn(0);
}

PetscErrorCode TestCurlCurl(TestEdges e, Mat *A, Mat *gradient, PetscReal *position[])
{
  PetscInt all = PetscPowInt(e.points, e.dimension), vertices = PETSC_DECIDE, first;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &vertices, &all));
  PetscCall(TestEmptyMatrix(e.dimension * vertices, e.dimension * all, 13, A));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, e.dimension * vertices, vertices, e.dimension * all, all, 2, NULL, 2, NULL,
                         gradient));
  PetscCall(MatGetOwnershipRangeColumn(*gradient, &first, NULL));
  PetscCall(PetscMalloc1((size_t)e.dimension * vertices, position));
  for (PetscInt i = 0; i < vertices; i++) {
    const PetscInt vertex = first + i,
                   at[3] = {vertex % e.points, vertex / e.points % e.points, vertex / e.points / e.points};
    for (int d = 0; d < PetscMin(e.dimension, 3); d++) (*position)[e.dimension * i + d] = (double)at[d];
    PetscCall(AddVertex(&e, vertex, at, *A, *gradient));
  }
  PetscCall(TestAssemble(*A));
  PetscCall(TestAssemble(*gradient));
  PetscFunctionReturn(0);
}

/* Each vertex numbers the faces whose first corner it is, by their normals. */
static PetscErrorCode AddFaces(const TestEdges *e, PetscInt vertex, Mat A, Mat curl)
{
  const PetscInt n = e->points, stride[3] = {1, n, n * n}, at[3] = {vertex % n, vertex / n % n, vertex / n / n};
  PetscScalar cell[36];
  PetscInt faces[6];

  PetscFunctionBeginUser;
  for (int k = 0; k < 36; k++) cell[k] = k / 6 % 2 == k % 2 ? 1 : -1;
  for (int d = 0; d < 3; d++) {
    const int u = (d + 1) % 3, v = (d + 2) % 3;
    const PetscInt face = 3 * vertex + d, around[] = {3 * vertex + u, 3 * (vertex + stride[u]) + v,
                                                      3 * (vertex + stride[v]) + u, 3 * vertex + v};
    const bool is_inside = at[u] + 1 < n && at[v] + 1 < n;
    PetscCall(MatSetValue(A, face, face, !is_inside ? 1 : 2 * at[0] < n ? e->left : e->right, ADD_VALUES));
    if (is_inside) PetscCall(MatSetValues(curl, 1, &face, 4, around, (PetscScalar[]){1, 1, -1, -1}, INSERT_VALUES));
    faces[d + d] = face;
    faces[d + d + 1] = face + 3 * stride[d];
  }
  if (at[0] + 1 < n && at[1] + 1 < n && at[2] + 1 < n) PetscCall(MatSetValues(A, 6, faces, 6, faces, cell, ADD_VALUES));
  PetscFunctionReturn(0);
}

PetscErrorCode TestGradDiv(TestEdges e, Mat *A, Mat *curl, Mat *gradient, PetscReal *position[])
{
  PetscInt first, end, all;

  PetscFunctionBeginUser;
  PetscCall(TestCurlCurl(e, A, gradient, position));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatGetSize(*A, &all, NULL));
  PetscCall(MatDestroy(A));
  PetscCall(TestEmptyMatrix(end - first, all, 11, A));
  PetscCall(TestEmptyMatrix(end - first, all, 4, curl));
  for (PetscInt vertex = first / 3; vertex < end / 3; vertex++) PetscCall(AddFaces(&e, vertex, *A, *curl));
  PetscCall(TestAssemble(*A));
  PetscCall(TestAssemble(*curl));
  PetscFunctionReturn(0);
}

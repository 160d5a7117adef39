/* What a program tells PCYOKEMG of its edge elements: by Yoke's calls, or by those for hypre's AMS. */
#include "data.h"

PetscErrorCode PCYokeMGSetDiscreteGradient(PC pc, Mat gradient)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (!mg) PetscFunctionReturn(0);
  PetscCall(PetscObjectReference((PetscObject)gradient));
  PetscCall(MatDestroy(&mg->ams.gradient));
  mg->ams.gradient = gradient;
  pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetEdgeConstantVectors(PC pc, Vec x, Vec y, Vec z)
{
  const Vec given[] = {x, y, z};
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (!mg) PetscFunctionReturn(0);
  PetscCheck(x && y, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_NULL, "Only the third vector may be NULL");
  for (int d = 0; d < 3; d++) {
    PetscCall(PetscObjectReference((PetscObject)given[d]));
    PetscCall(VecDestroy(&mg->edge_vector[d]));
    mg->edge_vector[d] = given[d];
  }
  pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGComposeEdgeCalls(PC pc, bool composes)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetDiscreteGradient_C",
                                       (composes ? PCYokeMGSetDiscreteGradient : NULL)));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetEdgeConstantVectors_C",
                                       (composes ? PCYokeMGSetEdgeConstantVectors : NULL)));
  PetscFunctionReturn(0);
}

/* The gradient of a coordinate. */
static PetscErrorCode MeasureEdges(Mat gradient, const Coordinates *c, int axis, Vec *length)
{
  PetscScalar *entry;
  Vec coordinate;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(gradient, &coordinate, length));
  PetscCall(VecGetArrayWrite(coordinate, &entry));
  for (PetscInt i = 0; i < c->points; i++) entry[i] = c->position[(size_t)i * c->dimension + axis];
  PetscCall(VecRestoreArrayWrite(coordinate, &entry));
  PetscCall(MatMult(gradient, coordinate, *length));
  PetscCall(VecDestroy(&coordinate));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGPrepareEdges(PC pc)
{
  PC_YokeMG *mg = pc->data;
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  const Coordinates *c = &mg->coordinates;
  const bool has_vectors = mg->edge_vector[0] != NULL;
  Ams *ams = &mg->ams;
  PetscInt rows, edges, vertices;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(pc->pmat, &rows, NULL));
  PetscCall(MatGetLocalSize(ams->gradient, &edges, &vertices));
  PetscCall(AllTrue(comm, edges == rows, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_SIZ, "The discrete gradient must have the matrix's rows, on the same ranks");
  fits = has_vectors || (c->dimension >= 2 && c->dimension <= 3 && c->points == vertices);
  for (int d = 0; d < 3 && mg->edge_vector[d]; d++) {
    PetscCall(VecGetLocalSize(mg->edge_vector[d], &edges));
    fits &= edges == rows;
  }
  PetscCall(AllTrue(comm, fits, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_WRONGSTATE,
             "With a discrete gradient yokemg needs a position for each of its columns, from PCSetCoordinates(), or an "
             "entry for each of its rows, from PCYokeMGSetEdgeConstantVectors()");
  ams->dimension = has_vectors ? (mg->edge_vector[2] ? 3 : 2) : (int)c->dimension;
  for (int d = 0; d < ams->dimension; d++) {
    PetscCall(VecDestroy(&ams->length[d]));
    PetscCall(PetscObjectReference((PetscObject)mg->edge_vector[d]));
    ams->length[d] = mg->edge_vector[d];
    if (!has_vectors) PetscCall(MeasureEdges(ams->gradient, c, d, &ams->length[d]));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGForgetEdges(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&mg->ams.gradient));
  for (int d = 0; d < 3; d++) {
    PetscCall(VecDestroy(&mg->ams.length[d]));
    PetscCall(VecDestroy(&mg->edge_vector[d]));
  }
  PetscFunctionReturn(0);
}

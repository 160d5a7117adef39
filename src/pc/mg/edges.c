/* What a program tells PCYOKEMG of its edge or face elements: by Yoke's calls, or by those for hypre's AMS and ADS. */
#include "data.h"
#include "pc/amg/probe.h"
#include "yokemg.h"

static PetscErrorCode Hold(PC pc, Mat mat, Mat *held)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)mat));
  PetscCall(MatDestroy(held));
  *held = mat;
  pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetDiscreteGradient(PC pc, Mat gradient)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) PetscCall(Hold(pc, gradient, &mg->ams.gradient));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetDiscreteCurl(PC pc, Mat curl)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) PetscCall(Hold(pc, curl, &mg->ams.curl));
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
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetDiscreteCurl_C",
                                       (composes ? PCYokeMGSetDiscreteCurl : NULL)));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetEdgeConstantVectors_C",
                                       (composes ? PCYokeMGSetEdgeConstantVectors : NULL)));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyCoordinate(Mat mat, const Coordinates *c, int axis, Vec *product)
{
  PetscScalar *entry;
  Vec coordinate;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &coordinate, product));
  PetscCall(VecGetArrayWrite(coordinate, &entry));
  for (PetscInt i = 0; i < c->points; i++) entry[i] = c->position[(size_t)i * c->dimension + axis];
  PetscCall(VecRestoreArrayWrite(coordinate, &entry));
  PetscCall(MatMult(mat, coordinate, *product));
  PetscCall(VecDestroy(&coordinate));
  PetscFunctionReturn(0);
}

/* |G| / 2, which gives the edges' middles. */
static PetscErrorCode CreateAverage(Mat gradient, Mat *average)
{
  PetscScalar *value;
  MatInfo info;
  Mat block[2];

  PetscFunctionBegin;
  PetscCall(MatConvert(gradient, MATAIJ, MAT_INITIAL_MATRIX, average));
  PetscCall(MatGetSequentialBlocks(*average, block));
  for (int b = 0; b < 2 && block[b]; b++) {
    PetscCall(MatGetInfo(block[b], MAT_LOCAL, &info));
    PetscCall(MatSeqAIJGetArray(block[b], &value));
    for (PetscInt e = 0; e < (PetscInt)info.nz_used; e++) value[e] = fabs(value[e]) / 2;
    PetscCall(MatSeqAIJRestoreArray(block[b], &value));
  }
  PetscFunctionReturn(0);
}

/* The field (1, 0, 0) is the curl of (0, 0, y), and so on in turn. */
static PetscErrorCode MeasureFaces(Ams *ams, const Coordinates *c)
{
  Vec potential;
  Mat average;

  PetscFunctionBegin;
  PetscCall(CreateAverage(ams->gradient, &average));
  for (int d = 0; d < 3; d++) {
    PetscCall(MultiplyCoordinate(average, c, (d + 1) % 3, &potential));
    PetscCall(VecPointwiseMult(potential, potential, ams->length[(d + 2) % 3]));
    PetscCall(VecDestroy(&ams->area[d]));
    PetscCall(MatCreateVecs(ams->curl, NULL, &ams->area[d]));
    PetscCall(MatMult(ams->curl, potential, ams->area[d]));
    PetscCall(VecDestroy(&potential));
  }
  PetscCall(MatDestroy(&average));
  PetscFunctionReturn(0);
}

/* Takes the matrix's rows on this rank, and gives the edges. */
static PetscErrorCode CheckCurl(MPI_Comm comm, const Ams *ams, const Coordinates *c, PetscInt *rows)
{
  PetscInt faces, edges;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(ams->curl, &faces, &edges));
  PetscCall(AllTrue(comm, faces == *rows, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_SIZ, "The discrete curl must have the matrix's rows, on the same ranks");
  PetscCheck(
      ams->gradient && c->dimension == 3, comm, PETSC_ERR_ARG_WRONGSTATE,
      "With a discrete curl yokemg needs the discrete gradient too, and the vertices in 3D from PCSetCoordinates()");
  *rows = edges;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGPrepareEdges(PC pc)
{
  PC_YokeMG *mg = pc->data;
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  const Coordinates *c = &mg->coordinates;
  const bool has_vectors = mg->edge_vector[0] && !mg->ams.curl;
  Ams *ams = &mg->ams;
  PetscInt rows, edges, vertices;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(pc->pmat, &rows, NULL));
  if (ams->curl) PetscCall(CheckCurl(comm, ams, c, &rows));
  PetscCall(MatGetLocalSize(ams->gradient, &edges, &vertices));
  PetscCall(AllTrue(comm, edges == rows, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_SIZ, "The discrete gradient must have %s, on the same ranks",
             ams->curl ? "a row for each column of the curl" : "the matrix's rows");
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
    if (has_vectors) PetscCall(PetscObjectReference((PetscObject)(ams->length[d] = mg->edge_vector[d])));
    else PetscCall(MultiplyCoordinate(ams->gradient, c, d, &ams->length[d]));
  }
  if (ams->curl) PetscCall(MeasureFaces(ams, c));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGForgetEdges(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&mg->ams.gradient));
  PetscCall(MatDestroy(&mg->ams.curl));
  for (int d = 0; d < 3; d++) {
    PetscCall(VecDestroy(&mg->ams.area[d]));
    PetscCall(VecDestroy(&mg->ams.length[d]));
    PetscCall(VecDestroy(&mg->edge_vector[d]));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGAskForGradient(PC pc, KSP ksp, const char **advice)
{
  enum { FAILED = 30, CRAWLED = 100 };
  PC_YokeMG *mg;
  bool is_of_edges = false;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (!mg || mg->ams.gradient || ksp->its < (ksp->reason < 0 ? FAILED : CRAWLED)) PetscFunctionReturn(0);
  const Hierarchy *h = &mg->hierarchy;
  if (!h->ready || h->finest.direct || h->is_unsymmetric || mg->distribution->declared_block > 1)
    PetscFunctionReturn(0);
  if (mg->examined_version != mg->version) {
    PetscCall(HasLargeNearNullSpace(h, &is_of_edges));
    mg->examined_version = mg->version;
    mg->lacks = is_of_edges
                    ? "the matrix has a huge near-null space, as one of edge or face elements does. Call "
                      "PCYokeMGSetDiscreteGradient() and PCSetCoordinates(), and for faces PCYokeMGSetDiscreteCurl()"
                    : NULL;
  }
  if (mg->lacks && ksp->reason < 0 && !*advice) *advice = mg->lacks;
  PetscFunctionReturn(0);
}

#include "load.h"
#include "matrix_market.h"
#include "problems.h"

/* A binary matrix begins with its class id, as a big-endian PetscInt. A file that cannot be read is left to the Matrix
   Market reader, which says why. */
static PetscBool BeginsAsPetscBinary(const char path[])
{
  unsigned char bytes[sizeof(PetscInt)];
  unsigned long long id = 0;
  FILE *file = fopen(path, "rb");

  if (!file) return PETSC_FALSE;
  const size_t count = fread(bytes, 1, sizeof bytes, file);
  (void)fclose(file);
  for (size_t k = 0; k < count; k++) id = id << 8 | bytes[k];
  return id == MAT_FILE_CLASSID ? PETSC_TRUE : PETSC_FALSE;
}

static PetscErrorCode PetscBinaryMatrixRead(MPI_Comm comm, const char path[], Mat *A)
{
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(comm, path, FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatLoad(*A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(0);
}

PetscErrorCode LoadSystem(MPI_Comm comm, const char path[], Mat *A, Vec *b)
{
  PetscMPIInt rank;
  PetscInt rows, columns;
  Vec x;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  int binary = rank == 0 && BeginsAsPetscBinary(path);
  PetscCallMPI(MPI_Bcast(&binary, 1, MPI_INT, 0, comm));
  PetscCall(binary ? PetscBinaryMatrixRead(comm, path, A) : MatrixMarketRead(comm, path, A));
  PetscCall(MatGetSize(*A, &rows, &columns));
  PetscCheck(rows == columns, comm, PETSC_ERR_ARG_SIZ,
             "%s: the matrix is %" PetscInt_FMT " x %" PetscInt_FMT ", and the solvers need a square one", path, rows,
             columns);

  PetscCall(MatCreateVecs(*A, &x, b));
  PetscCall(FillWithNoise(x));
  PetscCall(MatMult(*A, x, *b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

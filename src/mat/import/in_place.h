/* Vectors and matrices that a PETSc with CUDA keeps on its GPU. On any other PETSc there are none. */
#pragma once
#include <petscmat.h>
#include <stdbool.h>

/* Whether its entries are on the GPU now, or with `to_write` whether they belong there. */
PetscErrorCode VecIsOnGPU(Vec v, bool to_write, bool *is);

/* Both for a sequential AIJ matrix. The values are ready to be read. */
PetscErrorCode MatIsOnGPU(Mat mat, bool *is);
PetscErrorCode MatValuesOnGPU(Mat mat, const PetscScalar *value[]);

/* Yoke's streams are not ordered against PETSc's. So this comes before Yoke touches PETSc's memory, and a TeamWait()
   before it hands that back. */
PetscErrorCode AwaitPetscsGPU(void);

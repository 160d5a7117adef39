! Solves Poisson's equation on an n x n grid. It is plain PETSc: Yoke arrives by options.
!   yoke-run build/examples/fortran/poisson -n 500 -ksp_type yokecg -pc_type yokemg -ksp_monitor
#include <petsc/finclude/petscksp.h>
program poisson
  use petscksp
  implicit none

  PetscScalar, parameter :: zero = 0, one = 1, four = 4
  Mat :: A
  Vec :: x, b
  KSP :: ksp
  PetscInt :: n, row, first, last, iterations
  PetscReal :: error
  PetscBool :: given
  PetscErrorCode :: ierr
  character(len=80) :: line

  PetscCallA(PetscInitialize(ierr))
  n = 200
  PetscCallA(PetscOptionsGetInt(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-n', n, given, ierr))

  ! The five-point Laplacian. Each rank fills its own rows.
  PetscCallA(MatCreate(PETSC_COMM_WORLD, A, ierr))
  PetscCallA(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, n*n, n*n, ierr))
  PetscCallA(MatSetFromOptions(A, ierr))
  PetscCallA(MatSetUp(A, ierr))
  PetscCallA(MatGetOwnershipRange(A, first, last, ierr))
  do row = first, last - 1
    if (mod(row, n) > 0) call set(row - 1, -one)
    if (mod(row, n) < n - 1) call set(row + 1, -one)
    if (row/n > 0) call set(row - n, -one)
    if (row/n < n - 1) call set(row + n, -one)
    call set(row, four)
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))

  ! The exact solution is 1 everywhere.
  PetscCallA(MatCreateVecs(A, x, b, ierr))
  PetscCallA(VecSet(x, one, ierr))
  PetscCallA(MatMult(A, x, b, ierr))
  PetscCallA(VecSet(x, zero, ierr))

  PetscCallA(KSPCreate(PETSC_COMM_WORLD, ksp, ierr))
  PetscCallA(KSPSetOperators(ksp, A, A, ierr))
  PetscCallA(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE, ierr))
  PetscCallA(KSPSetFromOptions(ksp, ierr)) ! -ksp_type yokecg -pc_type yokemg take effect here
  PetscCallA(KSPSolve(ksp, b, x, ierr))

  PetscCallA(KSPGetIterationNumber(ksp, iterations, ierr))
  PetscCallA(VecShift(x, -one, ierr))
  PetscCallA(VecNorm(x, NORM_INFINITY, error, ierr))
  write (line, '(a, i0, a, es7.1)') 'converged after ', iterations, ' iterations, largest error ', error
  PetscCallA(PetscPrintf(PETSC_COMM_WORLD, trim(line)//new_line('a'), ierr))

  PetscCallA(KSPDestroy(ksp, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))

contains

  subroutine set(column, value)
    PetscInt, intent(in) :: column
    PetscScalar, intent(in) :: value

    PetscCallA(MatSetValue(A, row, column, value, INSERT_VALUES, ierr))
  end subroutine set

end program poisson

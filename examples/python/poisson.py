"""Solves Poisson's equation on an n x n grid. It is plain petsc4py: Yoke arrives by options.

yoke-run python3 examples/python/poisson.py -n 500 -ksp_type yokecg -pc_type yokemg -ksp_monitor
"""

import sys

import petsc4py

petsc4py.init(sys.argv)  # before PETSc is imported, or it never sees the command line

from petsc4py import PETSc


def laplacian(n: int) -> PETSc.Mat:
    """The five-point Laplacian. Each rank fills its own rows."""
    A = PETSc.Mat().createAIJ(n * n, nnz=(5, 4))
    for row in range(*A.getOwnershipRange()):
        y, x = divmod(row, n)
        for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if 0 <= i < n and 0 <= j < n:
                A[row, j * n + i] = -1
        A[row, row] = 4
    A.assemble()
    return A


def main() -> int:
    A = laplacian(PETSc.Options().getInt("n", 200))

    # The exact solution is 1 everywhere.
    x, b = A.createVecs()
    x.set(1)
    A.mult(x, b)
    x.set(0)

    ksp = PETSc.KSP().create()
    ksp.setOperators(A)
    ksp.setFromOptions()  # -ksp_type yokecg -pc_type yokemg take effect here
    ksp.solve(b, x)

    x.shift(-1)
    converged = ksp.getConvergedReason() > 0
    PETSc.Sys.Print(
        f"{'converged' if converged else 'failed'} after {ksp.getIterationNumber()} iterations,",
        f"largest error {x.norm(PETSc.NormType.INFINITY):.1e}",
    )
    return 0 if converged else 1


if __name__ == "__main__":
    sys.exit(main())

"""Solves a system through the yoke package, and checks what that tells of it."""

import yoke
from petsc4py import PETSc

ROWS = 5000


def raises(kind, call, *arguments):
    try:
        call(*arguments)
    except kind:
        return True
    return False


A = PETSc.Mat().createAIJ((ROWS, ROWS), nnz=(3, 2))
for row in range(*A.getOwnershipRange()):
    for column in range(max(row - 1, 0), min(row + 2, ROWS)):
        A[row, column] = 2 if column == row else -1
A.assemble()
x, b = A.createVecs()
x.set(1)
A.mult(x, b)

ksp = PETSc.KSP().create()
ksp.setOperators(A)
assert raises(ValueError, yoke.set_discrete_gradient, ksp.getPC(), A)
ksp.setType("yoke")
ksp.getPC().setType("yokemg")
ksp.setTolerances(rtol=1e-12)
ksp.solve(b, x)
x.shift(-1)
assert ksp.getConvergedReason() > 0 and x.norm(PETSc.NormType.INFINITY) < 1e-6

found = yoke.levels(ksp.getPC())
assert found[0] == (ROWS, 3 * ROWS - 2) and found[-1].rows < ROWS, found
text, device = yoke.describe(ksp), yoke.device(ksp)
assert ("type: yokemg" in text and "CPU" in device) if ksp.comm.rank == 0 else text == device == "", (text, device)
assert raises(TypeError, yoke.levels, ksp)
assert raises(ValueError, yoke.set_discrete_curl, ksp.getPC(), PETSc.Mat())
PETSc.Sys.Print("imported from", yoke.library)

"""Solves curl curl u + u = f on edge elements, with FEniCSx 0.5 and the yoke package.

mpiexec -n 2 python3 examples/python/maxwell.py -n 24 -ksp_monitor
"""

import sys

import petsc4py

petsc4py.init(sys.argv)  # before PETSc is imported, or it never sees the command line

import numpy as np
import ufl
import yoke
from dolfinx import cpp, fem, mesh
from mpi4py import MPI
from petsc4py import PETSc


def main() -> int:
    n = PETSc.Options().getInt("n", 16)
    cube = mesh.create_unit_cube(MPI.COMM_WORLD, n, n, n)
    edges, vertices = fem.FunctionSpace(cube, ("N1curl", 1)), fem.FunctionSpace(cube, ("Lagrange", 1))
    u, v = ufl.TrialFunction(edges), ufl.TestFunction(edges)
    x, y, z = ufl.SpatialCoordinate(cube)
    exact = ufl.as_vector([ufl.cos(np.pi * y), ufl.cos(np.pi * z), ufl.cos(np.pi * x)])
    a = (ufl.inner(ufl.curl(u), ufl.curl(v)) + ufl.inner(u, v)) * ufl.dx
    load = (ufl.inner(ufl.curl(exact), ufl.curl(v)) + ufl.inner(exact, v)) * ufl.dx(degree=3)

    A, b = fem.petsc.assemble_matrix(fem.form(a)), fem.petsc.assemble_vector(fem.form(load))
    A.assemble()
    b.ghostUpdate(PETSc.InsertMode.ADD, PETSc.ScatterMode.REVERSE)
    gradient = cpp.fem.petsc.discrete_gradient(vertices._cpp_object, edges._cpp_object)
    gradient.assemble()

    ksp = PETSc.KSP().create()
    ksp.setOperators(A)
    ksp.setType("yoke")
    ksp.getPC().setType("yokemg")
    ksp.setTolerances(rtol=1e-8)
    ksp.setFromOptions()
    yoke.set_discrete_gradient(ksp.getPC(), gradient)
    ksp.getPC().setCoordinates(vertices.tabulate_dof_coordinates()[: vertices.dofmap.index_map.size_local])
    solution = fem.Function(edges)
    ksp.solve(b, solution.vector)
    solution.x.scatter_forward()

    square = fem.assemble_scalar(fem.form(ufl.inner(solution - exact, solution - exact) * ufl.dx(degree=3)))
    converged = ksp.getConvergedReason() > 0
    PETSc.Sys.Print(
        f"{'converged' if converged else 'failed'} after {ksp.getIterationNumber()} iterations,",
        f"L2 error {np.sqrt(MPI.COMM_WORLD.allreduce(square)):.4e}, on {yoke.device(ksp)}",
    )
    return 0 if converged else 1


if __name__ == "__main__":
    sys.exit(main())

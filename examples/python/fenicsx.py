"""Solves Poisson's equation or linear elasticity on a cube. It is plain FEniCSx 0.5: Yoke arrives by options.

yoke-run python3 examples/python/fenicsx.py -problem elasticity -n 30 -ksp_type yokecg -pc_type yokemg -ksp_monitor
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import petsc4py

petsc4py.init(sys.argv)  # before PETSc is imported, or it never sees the command line

import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI
from petsc4py import PETSc
from ufl.core.expr import Expr


class Problem(NamedTuple):
    """-div(flux(u)) = f, with the f that makes `exact` the solution. That is 0 on the boundary."""

    space: fem.FunctionSpace
    flux: Callable[[Expr], Expr]
    exact: Expr


def bump(cube: mesh.Mesh) -> Expr:
    x, y, z = ufl.SpatialCoordinate(cube)
    return 64 * x * (1 - x) * y * (1 - y) * z * (1 - z)


def poisson(cube: mesh.Mesh) -> Problem:
    return Problem(fem.FunctionSpace(cube, ("Lagrange", 1)), ufl.grad, bump(cube))


def elasticity(cube: mesh.Mesh) -> Problem:
    def stress(u: Expr) -> Expr:
        return 2 * ufl.sym(ufl.grad(u)) + 1.5 * ufl.div(u) * ufl.Identity(3)  # Poisson's ratio is 0.3

    return Problem(fem.VectorFunctionSpace(cube, ("Lagrange", 1)), stress, bump(cube) * ufl.as_vector([1, -2, 3]))


def rigid_body_modes(space: fem.FunctionSpace) -> PETSc.NullSpace:
    coordinates = fem.Function(space)
    coordinates.interpolate(lambda x: x)
    return PETSc.NullSpace().createRigidBody(coordinates.vector)


def assemble(problem: Problem) -> tuple[PETSc.Mat, PETSc.Vec]:
    space, flux, exact = problem
    facets = mesh.locate_entities_boundary(space.mesh, 2, lambda x: np.full(x.shape[1], True))
    fixed = [fem.dirichletbc(fem.Function(space), fem.locate_dofs_topological(space, 2, facets))]
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)

    A = fem.petsc.assemble_matrix(fem.form(ufl.inner(flux(u), ufl.grad(v)) * ufl.dx), bcs=fixed)
    A.assemble()
    if exact.ufl_shape:
        A.setNearNullSpace(rigid_body_modes(space))
    b = fem.petsc.assemble_vector(fem.form(ufl.inner(-ufl.div(flux(exact)), v) * ufl.dx(degree=3)))
    b.ghostUpdate(PETSc.InsertMode.ADD, PETSc.ScatterMode.REVERSE)
    fem.petsc.set_bc(b, fixed)
    return A, b


def norm(field: Expr) -> float:
    square = fem.assemble_scalar(fem.form(ufl.inner(field, field) * ufl.dx(degree=4)))
    return float(np.sqrt(MPI.COMM_WORLD.allreduce(square)))


def main() -> int:
    options = PETSc.Options()
    n = options.getInt("n", 20)
    cube = mesh.create_unit_cube(MPI.COMM_WORLD, n, n, n)
    problem = {"poisson": poisson, "elasticity": elasticity}[options.getString("problem", "poisson")](cube)
    A, b = assemble(problem)

    u = fem.Function(problem.space)
    ksp = PETSc.KSP().create()
    ksp.setOperators(A)
    ksp.setFromOptions()  # -ksp_type yokecg -pc_type yokemg take effect here
    ksp.solve(b, u.vector)
    u.x.scatter_forward()

    converged = ksp.getConvergedReason() > 0
    PETSc.Sys.Print(
        f"{'converged' if converged else 'failed'} after {ksp.getIterationNumber()} iterations,",
        f"L2 error {norm(u - problem.exact):.4e}",
    )
    return 0 if converged else 1


if __name__ == "__main__":
    sys.exit(main())

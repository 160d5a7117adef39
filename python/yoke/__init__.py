"""Yoke for petsc4py. Importing it starts PETSc and registers Yoke's types, on all ranks of COMM_WORLD."""

import ctypes
import tempfile
from pathlib import Path
from typing import NamedTuple

from petsc4py import PETSc

__all__ = ["Level", "describe", "device", "levels", "library", "set_discrete_curl", "set_discrete_gradient"]

library = Path(__file__).with_name("libyoke.so")
"""The plugin, which -dll_append can also give to programs in other languages."""

_yoke = ctypes.CDLL(str(library))
_Int = ctypes.c_int64 if PETSc.IntType().itemsize == 8 else ctypes.c_int32


def _call(name: str, *arguments: object) -> None:
    error = getattr(_yoke, name)(*arguments)
    if error:
        raise PETSc.Error(error)


def _handle(value: object, kind: type[PETSc.Object]) -> ctypes.c_void_p:
    if not isinstance(value, kind):
        raise TypeError(f"expected a PETSc.{kind.__name__}, not {type(value).__name__}")
    if not value.handle:
        raise ValueError(f"the PETSc.{kind.__name__} has not been created")
    return ctypes.c_void_p(value.handle)


def _multigrid(pc: PETSc.PC) -> ctypes.c_void_p:
    handle = _handle(pc, PETSc.PC)
    if pc.getType() is None:
        raise ValueError("the PC has no type yet: call setType() or setFromOptions() first")
    return handle


def set_discrete_gradient(pc: PETSc.PC, gradient: PETSc.Mat) -> None:
    """Gives yokemg the matrix from vertices to edges, for curl curl. It also needs pc.setCoordinates().

    A PC of another type ignores it. Collective.
    """
    _call("PCYokeMGSetDiscreteGradient", _multigrid(pc), _handle(gradient, PETSc.Mat))


def set_discrete_curl(pc: PETSc.PC, curl: PETSc.Mat) -> None:
    """Gives yokemg the matrix from edges to faces, for grad div. It also needs the gradient. Collective."""
    _call("PCYokeMGSetDiscreteCurl", _multigrid(pc), _handle(curl, PETSc.Mat))


class Level(NamedTuple):
    """The size of a level, on all ranks together."""

    rows: int
    nonzeros: int


def levels(pc: PETSc.PC) -> list[Level]:
    """The levels of a yokemg that is set up, the finest first."""
    count, rows, nonzeros = _Int(), ctypes.c_int64(), ctypes.c_int64()
    _call("PCYokeMGGetLevels", _multigrid(pc), ctypes.byref(count))
    found = []
    for level in range(count.value):
        _call("PCYokeMGGetLevelSize", _multigrid(pc), _Int(level), ctypes.byref(rows), ctypes.byref(nonzeros))
        found.append(Level(rows.value, nonzeros.value))
    return found


def describe(ksp: PETSc.KSP) -> str:
    """What -ksp_view prints: the devices, the levels, and what was chosen and why.

    Collective. The text is on the solver's first rank, and the others get "".
    """
    _handle(ksp, PETSc.KSP)
    with tempfile.NamedTemporaryFile("r") as file:
        viewer = PETSc.Viewer().createASCII(file.name, comm=ksp.comm)
        ksp.view(viewer)
        viewer.destroy()
        return file.read()


def device(ksp: PETSc.KSP) -> str:
    """The devices of a solver of Yoke's that is set up, in words. Collective, and "" except on the first rank."""
    lines = (line.strip() for line in describe(ksp).splitlines())
    return "; ".join(dict.fromkeys(line.removeprefix("device: ") for line in lines if line.startswith("device: ")))


_call("YokeInitializePackage")

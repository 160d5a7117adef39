# ruff: noqa: F403, F405
from spack.package import *
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Yoke(MakefilePackage, CudaPackage):
    """Algebraic multigrid and Krylov solvers on GPUs, as a PETSc plugin."""

    license("BSD-2-Clause")  # type: ignore[call-arg]
    version("0.2.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("pkgconfig", type="build")
    depends_on("petsc@3.18:3.26 +mpi +shared +double ~complex")
    depends_on("mpi")
    depends_on("metis")
    depends_on("libpng")
    depends_on("jansson")
    depends_on("cuda@11.4:", when="+cuda")

    @property
    def build_targets(self) -> list[str]:
        spec = self.spec
        variables = [f"PETSC_DIR={spec['petsc'].prefix}", "PETSC_ARCH=", f"MPICC={spec['mpi'].mpicc}"]
        if not spec.satisfies("+cuda"):
            return [*variables, "NVCC="]
        archs = sorted((arch for arch in spec.variants["cuda_arch"].value if arch.isdigit()), key=int)
        variables.append(f"NVCC={spec['cuda'].prefix.bin.nvcc}")
        return [*variables, f"CUDA_ARCHS={' '.join(archs)}"] if archs else variables

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]

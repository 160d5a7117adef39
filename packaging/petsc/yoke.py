"""For PETSc's config/BuildSystem/config/packages: --download-yoke=TARBALL builds Yoke once PETSc is built."""

import os
from typing import Any

import config.package


class Configure(config.package.Package):
    def __init__(self, framework: Any) -> None:
        super().__init__(framework)
        self.download = ["yoke-0.2.0.tar.gz"]
        self.includes = ["yoke.h"]
        self.precisions = ["double"]
        self.complex = 0
        self.builtafterpetsc = 1
        self.linkedbypetsc = 0

    def setupDependencies(self, framework: Any) -> None:
        super().setupDependencies(framework)
        self.sharedLibraries = framework.require("PETSc.options.sharedLibraries", self)
        self.mpi = framework.require("config.packages.MPI", self)
        self.metis = framework.require("config.packages.METIS", self)
        self.deps = [self.mpi, self.metis]

    def Install(self) -> Any:
        if not self.checkSharedLibrariesEnabled():
            raise RuntimeError("Yoke is a plugin, so PETSc needs shared libraries")
        if self.argDB["prefix"] and "package-prefix-hash" not in self.argDB:
            petsc = os.path.abspath(os.path.expanduser(self.argDB["prefix"]))
        else:
            petsc = os.path.join(self.petscdir.dir, self.arch)
        metis = f'CPATH="{":".join(self.metis.include)}" LIBRARY_PATH="{petsc}/lib"'
        variables = f'PETSC_DIR="{petsc}" PETSC_ARCH= PREFIX="{petsc}"'
        self.addPost(self.packageDir, f"{metis} ${{OMAKE}} -j${{MAKE_NP}} install {variables}")
        return self.installDir

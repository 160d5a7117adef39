"""Builds libyoke.so with the makefile, for the PETSc of the petsc4py that is installed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ASK = "import petsc4py; c = petsc4py.get_config(); print(c['PETSC_DIR']); print(c['PETSC_ARCH'])"


def find_petsc() -> list[str]:
    """pip builds in isolation, which it brings about by two variables. Without them the user's packages are seen."""
    unisolated = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    for environment in (dict(os.environ), unisolated):
        answer = subprocess.run([sys.executable, "-c", ASK], env=environment, capture_output=True, text=True)
        if answer.returncode == 0:
            folder, arch = answer.stdout.split("\n")[:2]
            return [f"PETSC_DIR={folder}", f"PETSC_ARCH={arch}"]
    sys.exit("Yoke is built for your petsc4py, and there is none. Install it first; then try --no-build-isolation.")


class BuildPlugin(build_ext):
    def get_ext_filename(self, name: str) -> str:
        """PETSc takes a plugin's entry from the name of its file, so that has no tag of Python's."""
        return name.replace(".", "/") + ".so"

    def build_extension(self, extension: Extension) -> None:
        built, target = Path(self.build_temp, "libyoke.so"), Path(self.get_ext_fullpath(extension.name))
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        subprocess.run(["make", jobs, *find_petsc(), f"BUILD={built.parent}", str(built)], check=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, target)


setup(
    version=re.findall(r'define YOKE_VERSION "(.*)"', Path("include/yoke.h").read_text())[0],
    ext_modules=[Extension("yoke.libyoke", sources=[])],
    cmdclass={"build_ext": BuildPlugin},
)

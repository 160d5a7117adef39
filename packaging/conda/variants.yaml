# One package for each MPI, release of PETSc and CUDA toolkit.
mpi: [mpich, openmpi]
petsc: ["3.26"]
cuda: ["none", "13"]

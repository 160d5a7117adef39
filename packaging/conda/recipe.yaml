package:
  name: petsc-yoke
  version: 0.2.0

source:
  path: ../..

build:
  skip: not linux
  script:
    env:
      NVCC: ${{ "" if cuda == "none" else "nvcc" }}
    content:
      - export MPICH_CC="$CC" OMPI_CC="$CC" CFLAGS="$CFLAGS -O3"
      - make -j"$CPU_COUNT" install MPICC=mpicc NVCC="$NVCC" PETSC_DIR="$PREFIX" PREFIX="$PREFIX"

requirements:
  build:
    - ${{ compiler("c") }}
    - make
    - pkg-config
    - if: cuda != "none"
      then:
        - ${{ compiler("cxx") }}
        - cuda-nvcc ${{ cuda }}.*
  host:
    - ${{ mpi }}
    - petsc ${{ petsc }}.* real_*
    - metis
    - libpng
    - zlib
    - jansson
    - if: cuda != "none"
      then:
        - cuda-cudart-static ${{ cuda }}.*
        - cuda-cccl ${{ cuda }}.*
  run:
    - ${{ mpi }}
    - petsc ${{ petsc }}.* real_*

tests:
  - script:
      - yoke-compare --cores 1 -problem poisson -rows 30000 -solvers yoke -peak 100

about:
  summary: Algebraic multigrid and Krylov solvers on GPUs, as a PETSc plugin
  license: BSD-2-Clause
  license_file: LICENSE

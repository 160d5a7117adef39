# shellcheck shell=bash
# Programs of others, unchanged, give their usual answer with Yoke. Each is skipped unless it is installed:
#   scaling   Debian's fenicsx-performance-tests
#   getdp     Debian's getdp
#   damask    conda-forge's damask-grid, in the environment that YOKE_DAMASK names
# conda's relocation damages DAMASK 3.1.0, which then stops with an error of HDF5's. Copy its program from conda's package
# cache over the installed one.
# The first two exit with 0 after a diverged solve, so the reason is read.
# arguments: scaling getdp damask
. "$ROOT/tests/support/harness.sh"

yoke=(-ksp_type yoke -pc_type yokemg)
solves=(-ksp_rtol 1e-10 -ksp_converged_reason -ksp_view)

# find_program NAME: sets `program` to its command, if it is built on Yoke's PETSc.
find_program() {
  local path=$(command -v "$1") || true
  [[ -n $path ]] || skip "there is no $1"
  petsc_of() { ldd "$1" | awk '$1 ~ /^libpetsc/ { print $3 }'; }
  [[ $(petsc_of "$path") -ef $(petsc_of "$BUILD/libyoke.so") ]] || skip "$1 is built on another PETSc"
  ! ldd "$BUILD/libyoke.so" | grep -q libasan || skip "$1 cannot load a Yoke that has AddressSanitizer"
  program=("$path")
}

# converged ITERATIONS
converged() {
  prints 'type: yokemg'
  never_prints 'did not converge'
  at_most "the iteration count" "$(number_after 'converged due to CONVERGED_RTOL iterations')" "$1"
}

# agrees VALUE REFERENCE
agrees() { at_most "the difference of $1 from $2" "$(awk "BEGIN { print sqrt(($1 / $2 - 1)^2) }")" 1e-5; }

# scaling PROBLEM ITERATIONS
scaling() {
  find_program dolfinx-scaling-test
  local run=("${program[@]}" --problem_type "$1" --ndofs 8000 "${solves[@]}")
  succeeds "${run[@]}" -ksp_type cg -pc_type jacobi
  local reference=$(number_after 'Solution norm:')
  succeeds "${run[@]}" -dll_append "$BUILD/libyoke.so" "${yoke[@]}"
  converged "$2"
  agrees "$(number_after 'Solution norm:')" "$reference"
}

# A square of two materials in series, between potentials of 0 and 1. The energy is 1 / (0.5 / 1 + 0.5 / 1000).
capacitor() {
  find_program getdp
  awk -v n=60 'function at(i, j) { return j * (n + 1) + i + 1 }
    BEGIN {
      print "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" (n + 1)^2
      for (j = 0; j <= n; j++) for (i = 0; i <= n; i++) print at(i, j), i / n, j / n, 0
      print "$EndNodes\n$Elements\n" 2 * n + n * n
      for (j = 0; j < n; j++) {
        print ++e, 1, 2, 10, 10, at(0, j), at(0, j + 1)
        print ++e, 1, 2, 11, 11, at(n, j), at(n, j + 1)
        for (i = 0; i < n; i++)
          print ++e, 3, 2, 1 + (2 * i >= n), 1, at(i, j), at(i + 1, j), at(i + 1, j + 1), at(i, j + 1)
      }
      print "$EndElements"
    }' >capacitor.msh
  cp "$ROOT/tests/files/capacitor.pro" .
  PETSC_OPTIONS="-dll_append $BUILD/libyoke.so ${yoke[*]} ${solves[*]}" \
    succeeds "${program[@]}" capacitor.pro -solve Solve -pos Energy
  converged 25
  agrees "$(awk 'NF { print $NF }' energy.txt)" "(1 / 0.5005)"
}

# vti N: a cube of N^3 cells whose middle is of material 1, as base64 behind its length.
vti() {
  python3 -c 'import base64, struct, sys
n = int(sys.argv[1])
inside = [n // 4 <= k < n - n // 4 for k in range(n)]
cells = struct.pack(f"<{n**3}i", *(x and y and z for x in inside for y in inside for z in inside))
print(f"""<?xml version="1.0"?>
<VTKFile type="ImageData" version="0.1" byte_order="LittleEndian" header_type="UInt32">
<ImageData WholeExtent="0 {n} 0 {n} 0 {n}" Origin="0 0 0" Spacing="1 1 1" Direction="1 0 0 0 1 0 0 0 1">
<Piece Extent="0 {n} 0 {n} 0 {n}">
<CellData>
<DataArray type="Int32" Name="material" format="binary">
{base64.b64encode(struct.pack("<I", len(cells)) + cells).decode()}
</DataArray>
</CellData>
</Piece>
</ImageData>
</VTKFile>""")' "$1"
}

# A stiff cube in a soft one is stretched. DAMASK takes its solver's options from a file, and would stop it at 25
# iterations.
inclusion() {
  local prefix=${YOKE_DAMASK:-}
  [[ -x $prefix/bin/DAMASK_grid ]] || skip "YOKE_DAMASK names no environment with DAMASK_grid"
  export PATH=$prefix/bin:$PATH
  (unset CFLAGS LDFLAGS && OMPI_CC=cc MPICH_CC=cc quick_make -C "$ROOT" BUILD="$PWD/build" PETSC_DIR="$prefix" \
    MPICC=mpicc PNG= JANSSON= "$PWD/build/libyoke.so") || exit
  vti 12 >cube.vti
  local run=(DAMASK_grid --geom cube.vti --load "$ROOT/tests/files/damask_load.yaml"
    --material "$ROOT/tests/files/damask_material.yaml")
  stress() { awk '/Piola--Kirchhoff stress/ { getline; value = $1 } END { print value }' output; }
  step "${run[@]}"
  local reference=$(stress)
  echo "solver: {grid: {mechanical: {PETSc_options: '${yoke[*]} -ksp_max_it 200 -ksp_converged_reason -ksp_view'}}}" >numerics.yaml
  PETSC_OPTIONS="-dll_append $PWD/build/libyoke.so" step "${run[@]}" --numerics numerics.yaml --jobname yoke
  converged 90
  agrees "$(stress)" "$reference"
}

case $1 in
scaling)
  RANKS=2 run_case "FEniCSx's scaling test, Poisson" scaling poisson 25
  RANKS=2 run_case "FEniCSx's scaling test, elasticity" scaling elasticity 35
  ;;
getdp) run_case "GetDP, a capacitor" capacitor ;;
damask) run_case "DAMASK, an inclusion" inclusion ;;
esac

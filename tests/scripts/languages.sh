# shellcheck shell=bash
# The examples in Fortran, petsc4py and FEniCSx get Yoke from their options alone.
# arguments: fortran petsc4py fenicsx
. "$ROOT/tests/support/harness.sh"

python=${YOKE_PYTHON:-/usr/bin/python3}
export XDG_CACHE_HOME=$PWD # for the forms that FEniCSx compiles
# A Yoke that has AddressSanitizer needs its runtime loaded first, and that needs C++'s.
preload=$(ldd "$BUILD/libyoke.so" | awk '/libasan/ { print $3, "libstdc++.so.6" }')
interpreter=(env -u CFLAGS -u LDFLAGS "LD_PRELOAD=$preload" "$python")

# needs MODULE: it is installed, over the PETSc that Yoke was built for.
needs() {
  "$python" -c "import importlib.util as u; exit(not u.find_spec('$1'))" || skip "$python has no $1; see YOKE_PYTHON"
  step "$python" -c 'import petsc4py; print(petsc4py.get_config()["PETSC_DIR"])'
  [[ $(<output) -ef $(pkg-config --variable=petsc_dir "$BUILD/yoke.pc") ]] ||
    skip "petsc4py is built on another PETSc"
}

# solve ITERATIONS COMMAND...
solve() {
  succeeds "${@:2}" "${with_yoke[@]}" -ksp_rtol 1e-8 -ksp_view
  prints 'type: yokecg'
  prints 'type: yokemg'
  at_most "the iteration count" "$(number_after 'converged after')" "$1"
}

five_points() {
  solve 20 "$@" -n 100
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

fortran() {
  [[ -x $BUILD/examples/fortran/poisson ]] || skip "there is no Fortran compiler, or PETSc has no modules for it"
  five_points "$BUILD/examples/fortran/poisson"
}

petsc4py() {
  needs petsc4py
  five_points "${interpreter[@]}" "$ROOT/examples/python/poisson.py"
}

# fenicsx PROBLEM ITERATIONS ERROR COARSENING. ERROR is just above the elements' own, which falls as h^2.
fenicsx() {
  needs dolfinx
  local example=("${interpreter[@]}" "$ROOT/examples/python/fenicsx.py" -problem "$1")
  solve "$2" "${example[@]}" -n 8
  local coarse=$(number_after 'L2 error')
  solve "$2" "${example[@]}" -n 16
  prints "coarsening: $4"
  at_most "the error" "$(number_after 'L2 error')" "$3"
  at_most "the error, against that on half the mesh," "$(number_after 'L2 error')" "$coarse / 3.7"
}

# FEniCSx's users name these types in their code.
fenicsx_replaced() {
  needs dolfinx
  succeeds "${interpreter[@]}" "$ROOT/examples/python/fenicsx.py" -problem poisson -n 16 -ksp_type cg -pc_type hypre \
    -pc_hypre_type boomeramg -ksp_rtol 1e-8 -ksp_view -dll_append "$BUILD/libyoke.so" -yoke_replace hypre,cg
  prints 'yokemg stands in'
  prints 'type: yokecg'
  at_most "the iteration count" "$(number_after 'converged after')" 20
  at_most "the error" "$(number_after 'L2 error')" 7.1e-3
}

# The package as pip leaves it, around the library under test. tests/check-packages tries pip itself.
with_package() {
  mkdir -p package/yoke
  cp "$ROOT/python/yoke/__init__.py" package/yoke
  ln -sf "$BUILD/libyoke.so" package/yoke
  PYTHONPATH=$PWD/package succeeds "${interpreter[@]}" "$@"
}

imports() {
  needs petsc4py
  with_package "$ROOT/tests/installed/imported.py"
  prints '^imported from '
}

maxwell() {
  needs dolfinx
  with_package "$ROOT/examples/python/maxwell.py" -n 8
  at_most "the iteration count" "$(number_after 'converged after')" 25
  at_most "the error" "$(number_after 'L2 error')" 0.2
}

[[ $1 != petsc4py ]] || RANKS=2 run_case "import yoke" imports
[[ $1 != fenicsx ]] || RANKS=2 run_case "FEniCSx, Maxwell through the yoke package" maxwell
for RANKS in 1 2; do
  if [[ $1 == fenicsx ]]; then
    run_case "FEniCSx, Poisson on $RANKS ranks" fenicsx poisson 20 7.1e-3 classical
    ((RANKS > 1)) || continue
    run_case "FEniCSx, elasticity on $RANKS ranks" fenicsx elasticity 30 3.1e-2 'aggregation with 6 modes'
    run_case "FEniCSx, with hypre and cg replaced, on $RANKS ranks" fenicsx_replaced
  else
    run_case "$1 on $RANKS ranks" "$1"
  fi
done

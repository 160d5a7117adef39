# shellcheck shell=bash
# PETSc's tutorials, unchanged, on their DMs' own hierarchies.
# ranks: 1 2
. "$ROOT/tests/support/harness.sh"

# solve TUTORIAL OPTION...
solve() {
  local program=$BUILD/tests/external/$1
  [[ -x $program ]] || skip "PETSc's tutorials were not found at build time; see PETSC_EXAMPLES"
  succeeds "$program" "${with_yoke[@]}" -pc_yokemg_hierarchy dm -ksp_converged_reason -ksp_view "${@:2}"
  prints 'Linear solve converged due to CONVERGED_RTOL'
  never_prints 'DIVERGED'
}

# A driven cavity: unsymmetric, with four fields.
snes_ex19() {
  solve snes/tutorials/ex19 -da_refine 3 -lidvelocity 100 -grashof 1e3 -ksp_type yokeir -ksp_max_it 4 \
    -snes_converged_reason
  prints 'Nonlinear solve converged due to CONVERGED_FNORM'
  prints 'interpolations taken over: 3'
  at_most "the count of inner iterations" "$(number_after 'gmres in single,')" 40
}

ksp_ex45() {
  solve ksp/ksp/tutorials/ex45 -da_grid_x 25 -da_grid_y 25 -da_grid_z 25 -ksp_rtol 1e-7 -ksp_max_it 20
  prints '^ +1 +2197 '
  at_most "the residual" "$(number_after 'Residual norm')" 1e-4
}

run_case "snes ex19" snes_ex19
run_case "ksp ex45" ksp_ex45

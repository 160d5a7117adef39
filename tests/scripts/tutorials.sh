# shellcheck shell=bash
# PETSc's tutorials, unchanged. They exit with 0 whatever the solver did, so their output is what counts.
# ranks: 1 2
. "$ROOT/tests/support/harness.sh"

# solve TUTORIAL OPTION...: every linear solve is Yoke's, and converges at a multigrid's pace.
solve() {
  local program=$BUILD/tests/external/$1
  [[ -x $program ]] || skip "PETSc's tutorials were not found at build time; see PETSC_EXAMPLES"
  succeeds "$program" "${@:2}" "${with_yoke[@]}" -ksp_max_it 50 -ksp_converged_reason -ksp_view
  prints 'Linear solve converged due to CONVERGED_RTOL'
  never_prints 'DIVERGED'
  prints 'type: yokecg'
  prints 'type: yokemg'
}

ksp_ex2() {
  solve ksp/ksp/tutorials/ex2 -m 64 -n 64 -ksp_rtol 1e-9
  at_most "the error" "$(number_after 'Norm of error')" 1e-5
}

# Its boundary rows leave the matrix unsymmetric.
ksp_ex45() {
  solve ksp/ksp/tutorials/ex45 -da_grid_x 24 -da_grid_y 24 -da_grid_z 24 -ksp_rtol 1e-7
  at_most "the residual" "$(number_after 'Residual norm')" 1e-4
}

# Singular. It prints nothing of its own; |b| is 7.8e-3.
ksp_ex50() {
  solve ksp/ksp/tutorials/ex50 -da_grid_x 64 -da_grid_y 64 -ksp_rtol 1e-9 -ksp_view_final_residual
  at_most "the residual" "$(number_after 'final norm of residual')" 1e-8
}

# Elasticity, set up twice. On two ranks, the second has no rows.
ksp_ex56() {
  solve ksp/ksp/tutorials/ex56 -ne 11 -alpha 1.e-3 -two_solves -ksp_rtol 1e-8 "$@"
  at_most "the relative residual" "$(number_after '[|]b-Ax[|]/[|]b[|]=')" 1e-4
}

snes_ex5() {
  solve snes/tutorials/ex5 -da_refine 4 -par 6 -snes_converged_reason -snes_max_it 8 "$@"
  prints 'Nonlinear solve converged due to CONVERGED_FNORM'
  at_most "the error" "$(number_after 'error L2')" 1e-7
}

run_case "ksp ex2" ksp_ex2
run_case "ksp ex45" ksp_ex45
run_case "ksp ex50" ksp_ex50
run_case "ksp ex56 with rigid-body modes" ksp_ex56 -use_mat_nearnullspace
run_case "ksp ex56 with coordinates" ksp_ex56
run_case "snes ex5" snes_ex5 -mms 1
run_case "snes ex5, matrix-free" snes_ex5 -mms 1 -snes_mf_operator

# shellcheck shell=bash
# PETSc's tutorials, unchanged. They exit with 0 whatever the solver did, so their output is what counts.
# ranks: 1 2
. "$ROOT/tests/support/harness.sh"

# converges TUTORIAL OPTION...: every linear solve does, and yokemg has a part in it.
converges() {
  local program=$BUILD/tests/external/$1
  [[ -x $program ]] || skip "this tutorial was not built; see TUTORIALS in tests/tests.mk"
  succeeds "$program" "${@:2}" -ksp_converged_reason -ksp_view
  prints 'Linear solve converged due to CONVERGED_RTOL'
  never_prints 'DIVERGED'
  prints 'type: yokemg'
}

# solve TUTORIAL OPTION...: every linear solve is Yoke's, and converges at a multigrid's pace.
solve() {
  converges "$@" "${with_yoke[@]}" -ksp_max_it 50
  prints 'type: yokecg'
}

# ksp_ex2 NAME, in C or in Fortran.
ksp_ex2() {
  solve "ksp/ksp/tutorials/$1" -m 64 -n 64 -ksp_rtol 1e-9
  at_most "the error" "$(number_after 'Norm of error')" 1e-5
}

# With the names that the options or the program's code give to other solvers.
ksp_ex2_replaced() {
  local program=$BUILD/tests/external/ksp/ksp/tutorials/ex2
  [[ -x $program ]] || skip "this tutorial was not built; see TUTORIALS in tests/tests.mk"
  succeeds "$program" -m 64 -n 64 -ksp_rtol 1e-9 -ksp_max_it 50 -pc_type gamg -ksp_converged_reason -ksp_view \
    -dll_append "$BUILD/libyoke.so" -yoke_replace gamg,gmres
  prints 'Linear solve converged due to CONVERGED_RTOL'
  prints 'yokemg stands in'
  prints 'type: yokegmres'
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

# Makes a DMPlex tutorial print its error against the exact solution, on its mesh and then on one twice as fine.
with_errors=(-dm_plex_simplex 0 -ksp_rtol 1e-10 -snes_convergence_estimate -convest_num_refine 1 -convest_monitor)

# Bilinear elements, whose own error is h^2/3 here: 8.14e-5 on the finer mesh.
snes_ex12() {
  solve snes/tutorials/ex12 -run_type full -dm_plex_box_faces 32,32 -petscspace_degree 1 -bc_type dirichlet \
    "${with_errors[@]}"
  at_most "the error" "$(number_after 'L_2 Error:')" 8.2e-5
}

# stokes VELOCITY_KSP ITERATIONS. Taylor-Hood elements hold this solution exactly, so all error is the solver's.
stokes() {
  converges snes/tutorials/ex62 -sol quadratic -dm_plex_box_faces 12,12 -vel_petscspace_degree 2 \
    -pres_petscspace_degree 1 "${with_errors[@]}" -dll_append "$BUILD/libyoke.so" \
    -ksp_type fgmres -ksp_gmres_restart "$2" -ksp_max_it "$2" -pc_type fieldsplit -pc_use_amat \
    -pc_fieldsplit_off_diag_use_amat -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper \
    -pc_fieldsplit_schur_precondition a11 -fieldsplit_pressure_ksp_type preonly -fieldsplit_pressure_pc_type jacobi \
    -fieldsplit_velocity_ksp_type "$1" -fieldsplit_velocity_ksp_rtol 1e-3 -fieldsplit_velocity_pc_type yokemg
  at_most "the velocity's error" "$(number_after 'L_2 Error: \[')" 1e-7
  at_most "the pressure's error" "$(number_after 'L_2 Error: [^ ]+ ' | tr -d ']')" 1e-5
}

run_case "ksp ex2" ksp_ex2 ex2
run_case "ksp ex2f" ksp_ex2 ex2f
run_case "ksp ex2, with gamg and gmres replaced" ksp_ex2_replaced
run_case "ksp ex45" ksp_ex45
run_case "ksp ex50" ksp_ex50
run_case "ksp ex56 with rigid-body modes" ksp_ex56 -use_mat_nearnullspace
run_case "ksp ex56 with coordinates" ksp_ex56
run_case "snes ex5" snes_ex5 -mms 1
run_case "snes ex5, matrix-free" snes_ex5 -mms 1 -snes_mf_operator
run_case "snes ex12" snes_ex12
run_case "snes ex62, Stokes, with one cycle for the velocity" stokes preonly 200
run_case "snes ex62, Stokes, with yokecg for the velocity" stokes yokecg 60

# shellcheck shell=bash
# The small examples get Yoke from their options alone.
# ranks: 1 3
. "$ROOT/tests/support/harness.sh"

poisson=$BUILD/examples/poisson

solves() {
  succeeds "$poisson" -n 100 "${with_yoke[@]}" -ksp_view
  prints 'type: yokecg'
  prints 'type: yokemg'
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 30
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

smooths_subdomains() {
  succeeds "$BUILD/examples/schwarz" -da_refine 3 -dll_append "$BUILD/libyoke.so" -ksp_view
  prints 'type: asm'
  prints 'type: yokemg'
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 15
  at_most "the error" "$(number_after 'largest error')" 3e-4
}

# With the options that yokemg names when it is given the whole system.
solves_a_saddle_point() {
  local stokes=("$BUILD/examples/stokes" -n 40 -dll_append "$BUILD/libyoke.so") advised
  is_refused "${stokes[@]}" -ksp_type yoke -pc_type yokemg
  read -ra advised < <(sed -n 's/.*For a saddle point, use //p' output)
  succeeds "${stokes[@]}" "${advised[@]}" -ksp_view
  prints 'type: yokemg'
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 60
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

needs_the_plugin() {
  is_refused "$poisson" -n 10 -ksp_type yokecg
  prints 'Unable to find requested KSP type yokecg'
}

run_case "solves" solves
run_case "Schwarz with a cycle on each subdomain" smooths_subdomains
run_case "Stokes, by the options that Yoke names" solves_a_saddle_point
((RANKS > 1)) || run_case "does not link Yoke" needs_the_plugin

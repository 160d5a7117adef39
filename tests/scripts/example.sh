# shellcheck shell=bash
# The small example gets Yoke from its options alone.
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

needs_the_plugin() {
  is_refused "$poisson" -n 10 -ksp_type yokecg
  prints 'Unable to find requested KSP type yokecg'
}

run_case "solves" solves
((RANKS > 1)) || run_case "does not link Yoke" needs_the_plugin

# shellcheck shell=bash
# The adaptive example, against its manufactured solution.
# ranks: 1 3
. "$ROOT/tests/support/harness.sh"

adaptive=$BUILD/examples/yoke-adaptive
small=(-cells 16 -end_time 0.05 -yoke_threads 1)

converges() {
  succeeds "$adaptive" "${small[@]}" -runs 2 -interval 2 "$@"
  prints 'refined [1-9][0-9]*, coarsened [1-9]'
  at_most "the error" "$(number_after ' error')" 5e-4
  at_most "1.8, against the order," 1.8 "$(number_after order)"
  at_most "the share moved" "$(number_after 'share moved')" 0.15
}

# Rounding is the same on both devices.
schedules_agree() {
  succeeds "$adaptive" "${small[@]}" -end_time 0.01 -tile 2 -compare -ksp_view
  prints 'type: yokemg'
  [[ $DEVICE == cpu ]] || prints '^knapsack'
  at_most "the difference" "$(number_after 'from the CPU')" 0
}

draws() {
  grep -q png "$BUILD/optional" || skip "Yoke was built without libpng"
  succeeds "$adaptive" "${small[@]}" -end_time 0.01 -picture patches.png -mat_partitioning_view
  prints 'from the cost model|part weights, equal'
  prints 'coordinates +imbalance'
  prints ', kept'
  [[ $(head -c 4 patches.png | tail -c 3) == PNG ]] || fail "there is no picture"
}

# One tile is one patch, which leaves the other ranks with nothing.
has_idle_ranks() {
  succeeds "$adaptive" -cells 32 -tile 32 -levels 1 -thickness 0.1 -end_time 0.1 -yoke_threads 1
  at_most "the error" "$(number_after ' error')" 2e-3
}

refuses() {
  is_refused "$adaptive" "${@:2}"
  prints "$1"
}

run_case "second order on non-uniform patches" converges
run_case "the schedules agree" schedules_agree
run_case "it draws its patches" draws
if ((RANKS == 1)); then
  run_case "second order on uniform patches" converges -uniform -tile 4 -schedule packed
  run_case "a mesh that is too fine is refused" refuses 'at most 16384 cells' -cells 4096 -levels 4
else
  run_case "ranks with no patch" has_idle_ranks
fi

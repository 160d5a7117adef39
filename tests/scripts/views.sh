# shellcheck shell=bash
# What -ksp_view and -log_view show, and what is said when a device cannot be had.
# ranks: 1 3
. "$ROOT/tests/support/harness.sh"

poisson=("$BUILD/examples/poisson" -n 60 "${with_yoke[@]}")

# The lines of the table of levels, its heading first.
table() { awk '/^ *level +rows/ { on = 1; print; next } $1 !~ /^[0-9]+$/ { on = 0 } on' output; }

# event NAME COLUMN, from -log_view: 2 is the count, and 6 the flops.
event() { awk -v name="$1" -v column="$2" '$1 == name { print $column }' output; }
count_events() { grep -Ec '^[[:alpha:]]+ +[0-9]+ [0-9.]+ [0-9.]+e' output; }

# With no GPU a wrapper has nothing to check.
without_gpu() { CUDA_VISIBLE_DEVICES='' YOKE_TEST_WRAPPER='' "$@"; }

shows_device_and_levels() {
  succeeds "${poisson[@]}" -ksp_view
  if [[ $DEVICE == cpu ]]; then prints '^ *device: .*CPU'; else prints '^ *device: .*GPU'; fi
  never_prints 'no GPU'
  prints '^ *level +rows +nonzeros +parts +precision +bytes$'
  prints "^ *0 +3600 +17760 +[1-3] +single +[1-9]"
  prints '^ *set-ups: 1, of which 0 kept the coarsening$'
  (($(table | wc -l) >= 3)) || fail "the table has fewer than two levels"
  (($(table | awk '{ print length }' | sort -u | wc -l) == 1)) || fail "the table's lines differ in length"
  table | awk 'NR > 1 && ($1 != NR - 2 || (NR > 2 && $2 >= rows)) { exit 1 } { rows = $2 }' ||
    fail "the levels are not numbered from the finest down"
}

shows_the_precision() {
  succeeds "${poisson[@]}" -ksp_view -pc_yokemg_precision double
  prints '^ *0 +3600 +17760 +[0-9]+ +double '
  never_prints 'single'
}

# counts_set_ups KEPT OPTION...: Newton's method sets up once a step, and the view after the last counts them all.
counts_set_ups() {
  local newton=$BUILD/tests/external/snes/tutorials/ex5
  [[ -x $newton ]] || skip "PETSc's tutorials were not found at build time; see PETSC_EXAMPLES"
  succeeds "$newton" -da_refine 3 -par 6 -snes_max_it 3 -snes_rtol 0 -snes_view "${with_yoke[@]}" "${@:2}"
  prints "^ *set-ups: 3, of which $1 kept the coarsening$"
}

logs_events() {
  succeeds "${poisson[@]}" -log_view
  local name iterations=$(number_after 'CONVERGED_RTOL after') events=$(count_events)
  [[ $(event YokeUpload 2) =~ ^[1-9] ]] || fail "YokeUpload was not logged"
  for name in YokeMGSetUp YokeMGCycle YokeMatMult; do
    [[ $(event $name 6) =~ ^[1-9] ]] || fail "$name has no flops"
  done
  for name in YokeMGCycle YokeMatMult; do
    at_most "the iteration count, against the calls of $name," "$iterations" "$(event $name 2)"
  done
  succeeds "${poisson[@]}" -log_view -yoke_log_kernels
  at_most "the number of events without -yoke_log_kernels" "$events" "$(count_events) - 10"
  succeeds "${poisson[@]}" -log_view -yoke_log_kernels -yoke_redundancy twice
  at_most "the iteration count, against the calls of a guarded kernel," "$iterations" "$(event yCGUpdate 2)+0"
}

says_why_it_runs_on_the_cpu() {
  DEVICE=auto without_gpu succeeds "${poisson[@]}" -ksp_view
  prints '^ *device: .*CPU.*no GPU: [[:alpha:]].{8}'
}

# The error gives the cause that the view gives.
refuses_an_absent_gpu() {
  DEVICE=auto without_gpu succeeds "${poisson[@]}" -ksp_view
  local cause=$(sed -nE 's/.*no GPU: ([^)]*).*/\1/p' output | head -n 1)
  DEVICE=gpu without_gpu is_refused "${poisson[@]}"
  [[ -n $cause ]] || fail "the view gave no cause"
  grep -Fq -- "$cause" output || fail "the error lacks '$cause'"
}

refuses_an_unknown_device() {
  DEVICE=bogus is_refused "${poisson[@]}"
  grep -i 'ERROR.*auto' output | grep -i gpu | grep -iq cpu || fail "the error does not list auto, gpu and cpu"
}

counts_faults() {
  local mode
  for mode in twice interleaved paired checksum; do
    succeeds "${poisson[@]}" -ksp_view -yoke_redundancy $mode -yoke_inject_fault 7 -yoke_inject_target output \
      -yoke_inject_bit exponent
    prints "^ *redundancy: $mode$"
    prints '^ *faults injected: 1, detected: 1, recovered: 1$'
  done
}

refuses_an_unknown_redundancy() {
  is_refused "${poisson[@]}" -yoke_redundancy thrice
  prints 'ERROR.*none.*twice.*interleaved.*paired.*checksum'
}

run_case "shows the device and the levels" shows_device_and_levels
run_case "logs events and flops" logs_events
run_case "says why it runs on the CPU" says_why_it_runs_on_the_cpu
((RANKS == 1)) || exit 0

run_case "shows the precision" shows_the_precision
run_case "counts set-ups that kept the coarsening" counts_set_ups 2
run_case "counts set-ups that did not" counts_set_ups 0 -pc_yokemg_reuse_coarsening 0
run_case "refuses an absent GPU" refuses_an_absent_gpu
run_case "refuses an unknown device" refuses_an_unknown_device
run_case "counts faults" counts_faults
run_case "refuses an unknown redundancy" refuses_an_unknown_redundancy

# shellcheck shell=bash
# The options that share rows out, and what -ksp_view says of the result.
# ranks: 1 3
. "$ROOT/tests/support/harness.sh"

solve=("$BUILD/examples/poisson" -n 200 "${with_yoke[@]}" -ksp_error_if_not_converged)

shows_parts_and_phases() {
  succeeds "${solve[@]}" -ksp_yokecg_cpu_share 0.25 -ksp_view
  prints '^ +iteration: predicted [0-9.]+ ms, measured [0-9.]+ ms$'
  prints '^ +level 1( +[0-9]+\.[0-9]{3}){2,}$'
  prints '^ +product( +[0-9]+\.[0-9]{3}){2,}$'
  local rows=$(sed -nE 's/^ +part [0-9]+: .*, ([0-9]+) rows.*/\1/p' output | paste -sd+)
  (($((rows)) == 40000)) || fail "the parts have $rows rows"
  local on_gpus=$(sed -nE 's/^ +part [0-9]+: GPU.*, ([0-9]+) rows.*/\1/p' output | paste -sd+)
  [[ $DEVICE == cpu ]] || ((($on_gpus - 30000) ** 2 <= 9)) || fail "the GPUs have $on_gpus rows"
}

limits_a_gpu() {
  succeeds "${solve[@]}" -n 500 -yoke_gpus 0 -yoke_gpu_sms 8 -yoke_gpu_memory "40 MiB" -ksp_view
  prints ', 8 of [0-9]+ SMs'
  prints 'part 0: GPU'
  prints 'part 1: CPU'
}

takes_sizes_as_people_write_them() {
  for size in 2G 1.5gb 512MiB 3000000000; do succeeds "${solve[@]}" -yoke_gpu_memory "$size"; done
}

refuses() {
  is_refused "${solve[@]}" "$1" "$2"
  prints "$3"
}

run_case "-ksp_view shows parts, phases and the prediction" shows_parts_and_phases
[[ $DEVICE == cpu ]] || run_case "a GPU's multiprocessors and memory can be limited" limits_a_gpu
((RANKS == 1)) || exit 0
run_case "sizes may have units" takes_sizes_as_people_write_them
run_case "a share above 1" refuses -ksp_yokecg_cpu_share 1.5 "auto or a fraction from 0 to 1"
run_case "a share that is a word" refuses -ksp_yokecg_cpu_share half "auto or a fraction from 0 to 1"
run_case "a size with no number" refuses -yoke_gpu_memory lots "takes bytes"
run_case "an unknown model" refuses -ksp_yokecg_model best "barriers"

# shellcheck shell=bash
# yoke-plan, on a calibration of this machine and on a stored one, which every later release must still open.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

if ! grep -q jansson "$BUILD/optional"; then
  echo "skip yoke-plan: Yoke was built without Jansson"
  exit
fi

stored=$ROOT/tests/files/calibration-v1.json

plan() { step "$BUILD/yoke-plan" "$@"; }
# cell LINE COLUMN [GPUS]: of the table's line with that name, counting from the nodes.
cell() { sed -nE "s/^$1 +//p" output | awk -v column="$2" -v gpus="${3:-}" 'gpus == "" || $2 == gpus { print $column }'; }
holds() { awk "BEGIN { exit !($2) }" || fail "$1: not $2"; }
iteration=5 efficiency=9

repeats_the_solver() {
  grep -q png "$BUILD/optional" || skip "Yoke was built without libpng"
  RANKS=2 succeeds "$BUILD/examples/compare" "${with_yoke[@]}" -n 20 -solves 1 -ksp_yokecg_save_calibration own.json \
    -ksp_view -ksp_monitor_yoke_view
  [[ -s yoke-view.png ]] || fail "the view wrote no picture"
  local predicted=$(number_after 'iteration: predicted')
  plan own.json
  holds "the solver's prediction" "($(cell 'as now' $iteration) / $predicted - 1)^2 < 0.006^2"
  never_prints '^as now.*\*'
  prints '^add GPUs.*\* GPUs'
}

opens_version_1() {
  plan "$stored"
  prints '^Calibrated  16777216 rows with yokemg'
  holds "the stored run's time" "($(cell 'as now' $iteration) / $(number_after 'rank\(s\):') - 1)^2 < 0.05^2"
  is_refused "$BUILD/examples/compare" "${with_yoke[@]}" -n 10 -ksp_yokecg_load_calibration "$stored"
  prints 'is from other hardware: .* on NVIDIA H200; this run has .* no GPU'
}

marks_what_is_extrapolated() {
  plan "$stored" --gpus-per-node 1
  never_prints '^(as now|strong +1 +1|weak +1 +1) .*\*'
  prints '^add nodes .*\* GPUs network$'
  prints '^add GPUs .*\* GPUs$'
  prints '^faster GPUs .*\* bandwidth$'
  prints '^strong +1024 +1024 .*\* GPUs network size$'
  prints '^weak +1024 +1024 .*\* GPUs network$'
  plan "$stored" --cpu-share 0.1 --rows 1e9
  prints '^as now .*\* CPU size +! too little GPU memory'
}

answers_by_price() {
  plan "$stored" --rows 1e8 --gpu-price 10 --node-price 10 --faster-price 100
  prints '^Answer: add GPUs'
  plan "$stored" --rows 1e8 --gpu-price 10 --node-price 10 --faster-price 11
  prints '^Answer: faster GPUs'
  plan "$stored" --rows 1000
  prints '^Answer: none'
}

# worse_with FLAG VALUE
worse_with() {
  plan "$stored" --gpus-per-node 4
  local usual=$(cell weak $efficiency 1024) node=$(cell weak $iteration 4)
  plan "$stored" --gpus-per-node 4 "$@"
  local now=$(cell weak $efficiency 1024)
  holds "weak efficiency" "${now%\%} < ${usual%\%} && ${usual%\%} < 100"
  holds "one node's time" "$(cell weak $iteration 4) == $node"
}

plots() {
  plan "$stored" --plot '%s <a>.svg'
  mv '%s <a>.svg' output
  prints '^<svg ' && prints '^</svg>$' && never_prints 'nan|inf'
  holds "the points" "$(grep -c '<circle' output) == 44 && $(grep -c "<circle.*'white'" output) == 40"
}

# Seeded flags over their whole ranges.
stays_finite() {
  local flags
  RANDOM=7
  for _ in {1..25}; do
    flags=(--nodes $((1 + RANDOM % 300)) --gpus-per-node $((RANDOM % 9)) --ranks-per-node $((1 + RANDOM % 64))
      --rows "1e$((RANDOM % 16))" --gpu-bandwidth "1e$((RANDOM % 11 - 3))" --network-latency $((RANDOM % 100))
      --dimensions $((1 + RANDOM % 3)) --cpu-share "$(cut -d, -f$((1 + RANDOM % 4)) <<<auto,0,0.3,1)")
    plan "$stored" "${flags[@]}" --plot any.svg
    ! grep -Eq 'nan|inf| -[0-9]' output any.svg || fail "${flags[*]} gives a number that is negative or not finite"
  done
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
  "$BUILD/yoke-plan" "${@:3}" &>output
  (($? == $1)) || fail "'${*:3}' did not exit with $1"
  prints "$2"
}

refuses_bad_input() {
  head -c 1000 "$stored" >half.json
  refuses 2 'give one calibration file'
  refuses 2 'give one calibration file' "$stored" "$stored"
  refuses 2 'help lists the flags' "$stored" --colour
  refuses 2 'help lists the flags' "$stored" --nodes
  for value in 0 1.5 2x nan inf ''; do refuses 2 "nodes takes a whole number from 1" "$stored" --nodes "$value"; done
  refuses 2 'auto or a number from 0 to 1' "$stored" --cpu-share 2
  refuses 2 'a million GPUs' "$stored" --nodes 100000 --gpus-per-node 1000
  refuses 2 'must end in .svg' "$stored" --plot a.png
  refuses 1 'cannot write the plot to no/a.svg' "$stored" --plot no/a.svg
  refuses 1 'cannot be read' absent.json
  refuses 1 'is damaged' half.json
}

documents_its_flags() {
  plan --help
  diff <(grep -oE '^  --[a-z-]+' output | tr -d ' ' | sort) \
    <(grep '^|' "$ROOT/docs/planner.md" | cut -d'|' -f2 | grep -oE -- '--[a-z][a-z-]+' | sort) || fail "the docs differ"
}

run_case "it repeats the solver's own prediction" repeats_the_solver
opens_version_2() {
  step "$BUILD/yoke-plan" "$ROOT/tests/files/calibration-v2.json" --gpus-per-node 4 --rows 1e8
  prints '^weak +256 +1024 '
}

run_case "a file of version 1 opens" opens_version_1
run_case "a file of version 2 opens" opens_version_2
run_case "it marks what is extrapolated" marks_what_is_extrapolated
run_case "the answer follows the prices" answers_by_price
run_case "latency spoils scaling across nodes" worse_with --network-latency 100
run_case "so does a slow network" worse_with --network-rate 0.1
run_case "it plots" plots
run_case "any flags give finite numbers" stays_finite
run_case "bad flags and files are refused" refuses_bad_input
run_case "--help lists the flags of docs/planner.md" documents_its_flags

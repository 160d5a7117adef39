# shellcheck shell=bash
# The benchmark driver: its table, its options, its files and its exit status.
# ranks: 1 2
. "$ROOT/tests/support/harness.sh"

# Measuring the peak takes longer than most of these runs.
bench=("$BUILD/examples/yoke-bench" -peak 100)

# cell SOLVER COLUMN, from the solver's last row.
cell() { awk -v solver="$1" -v column="$2" '$1 == solver { value = $column } END { print value }' output; }
is_positive() { [[ $2 =~ ^[0-9.]+$ && $2 =~ [1-9] ]] || fail "$1 is '$2'"; }

solves_every_problem() {
  succeeds "${bench[@]}" -rows 8000
  for solver in yoke gamg hypre; do
    grep -q "^$solver is left out" output && continue
    (($(grep -c "^  $solver .* ok$" output) == 5)) || fail "$solver did not solve five problems"
  done
}

counts_bytes_where_it_can() {
  succeeds "${bench[0]}" -problem poisson -n 30 -solvers yoke,yoke2,gamg -yoke2_ksp_type cg -repeat 2
  is_positive "the peak" "$(number_after 'streaming read:')"
  [[ $(cell yoke 9) =~ ^[0-9.]+$ ]] || fail "Yoke has no bandwidth"
  [[ $(cell yoke2 9) == - && $(cell gamg 9) == - ]] || fail "there is a bandwidth for bytes that nobody counted"
  [[ $DEVICE == cpu ]] || is_positive "Yoke's GPU peak" "$(cell yoke 8)"
  [[ $(cell gamg 8) == - ]] || fail "GAMG has a GPU peak"
}

# The same solver twice has about the same peak, and a lighter one after them a smaller one.
keeps_peaks_apart() {
  [[ -w /proc/self/clear_refs ]] || skip "this kernel cannot reset a peak"
  [[ -z ${YOKE_TEST_WRAPPER:-} ]] || skip "a wrapper's memory would be measured too"
  succeeds "${bench[@]}" -problem poisson -n 36 -solvers gamg,gamg2,gamg3 -gamg3_pc_type jacobi
  is_positive "the first peak" "$(cell gamg 7)"
  at_most "the first peak" "$(cell gamg 7)" "2 * $(cell gamg2 7)"
  at_most "Jacobi's peak" "$(cell gamg3 7)" "0.5 * $(cell gamg2 7)"
}

shows_growth() {
  succeeds "${bench[@]}" -problem poisson -n 10,20 -solvers yoke
  prints 'as given: 100.0 GB/s'
  prints 'growth of yoke .* rows x8.00'
}

only_yoke_decides_the_status() {
  succeeds "${bench[@]}" -problem poisson -n 20 -solvers yoke,gamg -gamg_ksp_max_it 1
  prints '^  gamg .* DIVERGED_ITS$'
  is_refused "${bench[@]}" -problem poisson -n 20 -solvers yoke -yoke_ksp_type preonly
  prints '^  yoke .* WRONG$'
}

loads_a_binary_file() {
  succeeds "${bench[@]}" -problem jump -n 9 -solvers gamg -gamg_ksp_view_mat binary:jump.dat
  succeeds "${bench[@]}" -file jump.dat -solvers yoke
  prints '^jump.dat: 729 rows, 4617 nonzeros'
  prints '^  yoke .* ok$'
}

# refuses MESSAGE OPTION...
refuses() {
  is_refused "${bench[@]}" "${@:2}"
  prints "$1"
}

run_case "solves every problem" solves_every_problem
run_case "counts bytes where it can" counts_bytes_where_it_can
compares_on_an_unsymmetric_file() {
  awk 'BEGIN { n = 3000; print "%%MatrixMarket matrix coordinate real general"; print n, n, 3 * n - 2
    for (i = 1; i <= n; i++) { print i, i, 3; if (i > 1) print i, i - 1, -2; if (i < n) print i, i + 1, -0.9 } }' >"a flow.mtx"
  YOKE_BENCH=${bench[0]} step "$ROOT/config/yoke-compare" --cores "$RANKS" "a flow.mtx" -peak 100 -yoke_device "$DEVICE" \
    -solvers yoke,gamg -gamg_ksp_max_it 1
  prints "MPI ranks: $RANKS"
  prints 'CPU, 1 thread'
  prints '^  yoke .* ok$'
  prints '^Fastest: yoke\. '
  prints '^    yoke-run ./app -ksp_type yoke -pc_type yokemg$'
  (($(grep -c '<polyline .*points=.70.0,53.0 ' convergence.svg) == 2)) || fail "two curves should begin at 1"
}

run_case "yoke-compare names the fastest, and plots" compares_on_an_unsymmetric_file
run_case "loads a binary file" loads_a_binary_file
((RANKS == 1)) || exit 0

run_case "keeps peaks apart" keeps_peaks_apart
run_case "shows growth" shows_growth
run_case "only Yoke decides the status" only_yoke_decides_the_status
printf '%s\n' '%%MatrixMarket matrix coordinate real general' '2 3 1' '1 1 1' >wide.mtx
run_case "refuses a matrix that is not square" refuses 'wide.mtx: the matrix is 2 x 3' -file wide.mtx
run_case "refuses an unknown problem" refuses 'Choose from: poisson' -problem heat
run_case "refuses an unknown solver" refuses 'begins with yoke, gamg or hypre' -solvers ilu
run_case "refuses a negative peak" refuses 'takes a bandwidth' -peak -1

# shellcheck shell=bash
# Real matrices, through the benchmark driver, which computes the true residual with PETSc's own product.
# ranks: 1 2
. "$ROOT/tests/support/harness.sh"

# solves NAME ROWS NONZEROS ITERATIONS. Those are a tenth above the counts that they take.
solves() {
  local file=$YOKE_SHARED/matrices/$1.mtx
  [[ -f $file ]] || skip "there are no matrices under YOKE_SHARED"
  succeeds "$BUILD/examples/yoke-bench" -file "$file" -solvers yoke -peak 100
  prints ": $2 rows, $3 nonzeros"
  at_most "the true residual" "$(awk '$1 == "yoke" { print $6 }' output)" 2e-8
  at_most "the iteration count" "$(awk '$1 == "yoke" { print $5 }' output)" "$4"
}

run_case 1138_bus solves 1138_bus 1138 4054 17
run_case ani4 solves ani4 3081 20971 22
run_case bcsstk13 solves bcsstk13 2003 83883 256

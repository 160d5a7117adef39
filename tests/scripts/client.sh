# shellcheck shell=bash
# The client's symmetric problems at about 50,000 rows: few iterations on one rank, and about as few on several.
# arguments: poisson jump tets elasticity pressure anisotropy helmholtz scaling
# Each case sets its own ranks. The runner is told the most, so that it makes room for them.
# ranks: 5
. "$ROOT/tests/support/harness.sh"

declare -A edge=([poisson]=37 [jump]=37 [tets]=37 [elasticity]=26 [pressure]=37 [anisotropy]=224 [helmholtz]=34)
# A tenth above the counts that they take.
declare -A limit=([poisson]=16 [jump]=12 [tets]=17 [elasticity]=26 [pressure]=15 [anisotropy]=24 [helmholtz]=16)
client=$BUILD/tests/external/client

# solve PROBLEM EDGE: sets $iterations. The client checks the true residual, also after it has changed the values.
solve() {
  [[ -x $client || -d $YOKE_SHARED/client ]] || skip "there is no client under YOKE_SHARED"
  succeeds "$client" -problem "$1" -n "$2" "${with_yoke[@]}"
  prints "^$1 .* ok$"
  iterations=$(number_after iterations=)
}

on_one_rank() {
  RANKS=1 solve "$1" "${edge[$1]}"
  echo "$iterations" >one-rank
  at_most "the iteration count" "$iterations" "${limit[$1]}"
}

on_ranks() {
  RANKS=$2 solve "$1" "${edge[$1]}"
  [[ -f one-rank ]] || fail "one rank gave no count to compare with"
  local one=$(<one-rank)
  local change=$((iterations > one ? iterations - one : one - iterations))
  ((change <= 2 || 5 * change <= one)) || fail "$iterations iterations, and $one on one rank"
}

ten_times_the_rows() {
  RANKS=1 solve poisson 37
  local small=$iterations
  RANKS=1 solve poisson 80
  at_most "the iteration count" "$iterations" "1.4 * $small"
}

if [[ $1 == scaling ]]; then
  run_case "poisson at ten times the rows" ten_times_the_rows
  exit
fi
run_case "$1 on 1 rank" on_one_rank "$1"
several=(2)
[[ $DEVICE == gpu ]] || several+=(3 5)
for ranks in "${several[@]}"; do run_case "$1 on $ranks ranks" on_ranks "$1" "$ranks"; done

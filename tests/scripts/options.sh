# shellcheck shell=bash
# -help and the tables of docs/options.md name the same options.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

list_both() {
  for types in "yokecg -pc_type yokemg" "yokeir -pc_type yokesmoother" yoke; do
    # shellcheck disable=SC2086 # several words
    succeeds "$BUILD/examples/poisson" -n 10 "${with_yoke[@]}" -ksp_type $types -help
    sed -nE 's/^ +(-[a-z][a-z0-9_]*).*/\1/p' output >>listed
  done
  sort -u listed >in-help
  rm output
  # shellcheck disable=SC2016 # Markdown's backticks
  grep '^|' "$ROOT/docs/options.md" | cut -d'|' -f2 | grep -oE '`-[a-z][a-z0-9_]*' | tr -d '`' | sort -u >in-docs
  grep -q yoke in-help || fail "-help lists no option of Yoke's"
  grep -q yoke in-docs || fail "docs/options.md lists no option of Yoke's"
}

help_is_complete() {
  list_both
  local absent=$(comm -13 in-help in-docs | xargs)
  [[ -z $absent ]] || fail "-help lacks $absent"
}

docs_are_complete() {
  list_both
  local absent=$(comm -23 in-help in-docs | grep yoke | xargs)
  [[ -z $absent ]] || fail "docs/options.md lacks $absent"
}

run_case "-help lists what the docs do" help_is_complete
run_case "the docs list what -help does" docs_are_complete

# shellcheck shell=bash
# -help and the tables of docs/options.md name the same options, every call has a page, and versions agree.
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

every_call_has_a_page() {
  command -v python3 >/dev/null || skip "there is no Python"
  step python3 "$ROOT/docs/manual_pages.py" pages
  for call in $(sed -nE 's/^PETSC_EXTERN PetscErrorCode (\w+).*/\1/p' "$ROOT/include/yoke.h"); do
    [[ -s pages/calls/$call.md ]] || fail "$call has no page"
  done
  step cat pages/calls/PCYokeMGSetCycle.md
  prints '^- `-pc_yokemg_cycle v\|w\|f`$'
  prints PC_YOKEMG_CYCLE_W
}

versions_agree() {
  local version=$(pkg-config --modversion "$BUILD/yoke.pc")
  succeeds "$BUILD/examples/poisson" -n 10 "${with_yoke[@]}" -ksp_view
  prints "^ +Yoke $version$"
  for file in CHANGELOG.md CITATION.cff packaging/{conda/recipe.yaml,debian/changelog,petsc/yoke.py,spack/package.py}; do
    grep -qF "$version" "$ROOT/$file" || fail "$file does not have the version $version"
  done
}

run_case "every call has a manual page" every_call_has_a_page
run_case "-ksp_view and the packages have one version" versions_agree

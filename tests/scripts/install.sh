# shellcheck shell=bash
# Yoke installs from its tarball, which holds what a clone does, and then works with its sources gone.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

# Sanitizers would double the time of this build, and find nothing that the other tests do not.
export CFLAGS= LDFLAGS=-Wl,--allow-shlib-undefined
prefix=$PWD/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}

# The folder "checkout" is a clone of the tree as it is now, committed or not.
clone() {
  command -v git >/dev/null || skip "there is no git"
  local git=(git --git-dir=origin.git --work-tree="$ROOT" -c user.name=test -c user.email=test -c commit.gpgsign=false)
  step git init --bare origin.git
  step "${git[@]}" add --all
  step "${git[@]}" commit --no-verify -m "The tree under test"
  step git clone "file://$PWD/origin.git" checkout
}

# First plainly. Then as a packager would, staged under DESTDIR, and by sudo, whose environment has lost the PETSc.
from_tarball() {
  clone
  quick_make -C checkout dist
  mkdir unpacked
  step tar -xzf checkout/build/yoke-*.tar.gz -C unpacked
  [[ -z $(git -C checkout status --porcelain) ]] || fail "make dist changed the checkout"
  local tree=$(echo unpacked/*)
  quick_make -C "$tree" install PREFIX="$PWD/first"
  SUDO_USER=someone PETSC_DIR=$PWD/nowhere quick_make -C "$tree" install PREFIX="$prefix" DESTDIR="$PWD/stage"
  [[ ! -e $prefix ]] || fail "DESTDIR was ignored"
  mv "stage$prefix" "$prefix"
  step diff -r first "$prefix"
  step diff -r --no-dereference -x .git -x build checkout "$tree"
  [[ $tree == unpacked/yoke-$(pkg-config --modversion yoke) ]] || fail "yoke.pc has another version"
  rm -rf checkout origin.git unpacked stage first
}

# installed FUNCTION [ARGUMENT...]
installed() {
  [[ -d $prefix ]] || skip "nothing was installed"
  "$@"
}

# solves_through RANKS LAUNCHER
solves_through() {
  RANKS=$1 succeeds "$2" "$BUILD/examples/poisson" -n 60 -ksp_type yokecg -pc_type yokemg -ksp_view
  prints 'type: yokemg'
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 30
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

links() {
  # shellcheck disable=SC2046,SC2086 # lists of flags
  step "${MPICC:-mpicc}" ${LDFLAGS:-} "$ROOT/tests/installed/linked.c" $(pkg-config --cflags --libs yoke) -o linked
  RANKS=2 succeeds ./linked
  prints '^[2-9] levels'
  at_most "the error" "$(number_after 'largest error')" 1e-6
  step ldd linked
  prints "libyoke.so => $prefix/"
}

links_by_cmake() {
  command -v cmake >/dev/null || skip "there is no CMake"
  step cmake -S "$ROOT/tests/installed" -B by-cmake "-DCMAKE_PREFIX_PATH=$prefix"
  step env -u MAKEFLAGS cmake --build by-cmake
  succeeds by-cmake/linked
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

compares() {
  step "$prefix/bin/yoke-compare" --cores 1 -problem poisson -n 12 -solvers yoke -peak 100
  prints '^  yoke .* ok$'
}

names_the_plugin() {
  succeeds "$BUILD/examples/poisson" -n 60 -dll_append "$(pkg-config --variable=plugin yoke)" -pc_type yokemg
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 30
}

plans() {
  grep -q jansson "$BUILD/optional" || skip "Yoke was built without Jansson"
  step "$prefix/bin/yoke-plan" "$ROOT/tests/files/calibration-v1.json"
  prints '^Answer: '
}

# keeps_options OPTION: the user's own plugin, named by that option, is still loaded.
keeps_options() {
  echo 'int puts(const char *); int PetscDLLibraryRegister_own(void) { return puts("own plugin") < 0; }' >own.c
  step "${MPICC:-mpicc}" -shared -fPIC own.c -o libown.so
  PETSC_OPTIONS="$1 $PWD/libown.so -ksp_converged_reason" solves_through 1 "$prefix/bin/yoke-run"
  prints '^own plugin$'
  prints 'Linear solve converged'
}

passes_through() {
  "$prefix/bin/yoke-run" bash -c 'printf "<%s>" "$@"; exit 7' - 'a b' '' '*' --help &>output
  (($? == 7)) || fail "the exit status was lost"
  prints '^<a b><><\*><--help>$'
}

needs_a_program() {
  ! "$prefix/bin/yoke-run" &>output || fail "yoke-run exited with 0"
  prints '^usage: '
}

moves() {
  cp -r "$prefix" "another place"
  ln -s "another place/bin/yoke-run" link
  solves_through 1 ./link
  step ./link printenv PETSC_OPTIONS
  prints "another place/lib/libyoke.so"
}

uninstalls() {
  touch "$prefix/lib/libother.so"
  quick_make -C "$ROOT" uninstall PREFIX=/prefix DESTDIR="$PWD"
  local left=$(find "$prefix" ! -type d -o -iname '*yoke*' -path "$prefix/*")
  [[ $left == "$prefix/lib/libother.so" ]] || fail "what is left is '$left'"
}

run_case "installs from a tarball" from_tarball
run_case "yoke-run solves" installed solves_through 1 "$prefix/bin/yoke-run"
run_case "a program links through yoke.pc" installed links
run_case "a program links through CMake" installed links_by_cmake
run_case "yoke-compare runs" installed compares
run_case "yoke-plan plans" installed plans
run_case "yoke.pc names the plugin" installed names_the_plugin
run_case "yoke-run solves under mpiexec" installed solves_through 2 "$prefix/bin/yoke-run"
run_case "yoke-run keeps -dll_append and other options" installed keeps_options -dll_append
run_case "yoke-run keeps -dll_prepend" installed keeps_options -dll_prepend
run_case "yoke-run passes on arguments and the exit status" installed passes_through
run_case "yoke-run needs a program" installed needs_a_program
run_case "the installation can be moved, and yoke-run linked to" installed moves
run_case "uninstall removes Yoke's files, and no other" installed uninstalls

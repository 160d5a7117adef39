# shellcheck shell=bash
# The PETScs that `config/install-dependencies others` installs: Debian's complex and 64-bit-index ones, and
# conda-forge's newest, with MPICH. Each refuses the Yoke under test; the last two pass tests/short-suite with their own.
# devices: cpu
# alone: cpu
# arguments: newest wide complex
. "$ROOT/tests/support/harness.sh"

case $1 in
complex) petsc=$(compgen -G '/usr/lib/petscdir/petsc[0-9].*/*-complex' | head -n 1) ;;
wide) petsc=$(compgen -G '/usr/lib/petscdir/petsc64-*/*-real' | head -n 1) ;;
newest)
  petsc=$HOME/.cache/yoke/petsc-3.26
  export PATH=$petsc/bin:$PATH MPICH_CC=cc MPIEXEC=mpiexec
  # This run is about PETSc's interface, and sanitizers would take most of its time to compile.
  export CFLAGS=''
  # This MPICH reads past a buffer of its own in MPI_Init().
  echo interceptor_via_fun:MPIDI_UCX_comm_addr_exchange >suppressions
  export ASAN_OPTIONS=${ASAN_OPTIONS:-}:suppressions=$PWD/suppressions
  ;;
esac
mapfile -t suite < <(grep '^tests/' "$ROOT/tests/short-suite")
[[ $1 == newest ]] || suite=("${suite[@]:0:4}")
poisson=$PWD/build/examples/poisson

# build ARGUMENT...: into the folder "build", against that PETSc.
build() {
  [[ -d $petsc ]] || skip "that PETSc is not installed"
  unset MPICC
  quick_make -j "$(nproc)" -C "$ROOT" PETSC_DIR="$petsc" PETSC_ARCH= BUILD="$PWD/build" WARNINGS="-Wall -Wextra -Werror" "$@"
}

# refuses_this_yoke MESSAGE
refuses_this_yoke() {
  build "$poisson"
  is_refused "$poisson" "${with_yoke[@]}"
  prints "$1"
}

names_both_releases() {
  local ours=$(pkg-config --variable=petsc_version "$BUILD/yoke.pc")
  [[ $ours != 3.26.* ]] || skip "Yoke was built for the same release"
  build "$poisson"
  # If they are loaded after MPI_Init(), Open MPI's C++ bindings hand MPICH a handle that it may crash on.
  # MPICH goes first, or they would bring in Open MPI ahead of it.
  local bindings=$(ldd "$BUILD/libyoke.so" | awk '/libmpi_cxx/ { print $3 }')
  LD_PRELOAD="$petsc/lib/libmpi.so $bindings" ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
    is_refused "$poisson" "${with_yoke[@]}"
  prints "built for PETSc ${ours%.*}, and this is PETSc 3.26"
}

refuses_to_build_for_complex() {
  build "$PWD/build/libyoke.so"
  is_refused "$poisson" -dll_append "$PWD/build/libyoke.so"
  prints "Yoke needs .* real .* complex"
}

follows_a_change_of_petsc() {
  build "$poisson"
  quick_make -C "$ROOT" BUILD="$PWD/build" "$poisson"
  succeeds "$poisson" -n 10 "${with_yoke[@]}"
}

# Each job of the suite is printed, and so counted, as a case of this one.
passes_the_suite() {
  # The executor knows nothing of PETSc. It is slow to build, and to run if it is not optimised.
  local executor=("$BUILD"/src/backend/cpu/*.o)
  step install -D -t build/src/backend/cpu "${executor[@]}"
  build "${executor[@]/#$BUILD/--assume-old=$PWD/build}" test-programs TESTS="${suite[*]}"
  rm output
  BUILD=$PWD/build YOKE_TEST_DEVICES=cpu "$ROOT/tests/run" "${suite[@]}"
}

case $1 in
complex)
  run_case "a complex PETSc is refused by name" refuses_this_yoke "Yoke needs .* real .* complex"
  run_case "a Yoke built for it only says the same" refuses_to_build_for_complex
  run_case "a change of PETSc builds everything again" follows_a_change_of_petsc
  ;;
wide)
  run_case "64-bit indices need their own build" refuses_this_yoke \
    "built for a PETSc with 32-bit indices, and this one's have 64"
  run_case "the short suite with 64-bit indices" passes_the_suite
  ;;
newest)
  run_case "another release is refused, and both are named" names_both_releases
  run_case "the short suite on the newest PETSc, with MPICH" passes_the_suite
  ;;
esac

# shellcheck shell=bash
# Debian's complex and 64-bit-index PETSc, where `config/install-dependencies others` has installed them.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

complex=$(compgen -G '/usr/lib/petscdir/petsc[0-9].*/*-complex' | head -n 1)
wide=$(compgen -G '/usr/lib/petscdir/petsc64-*/*-real' | head -n 1)

# build PETSC NAME TARGET: builds into the folder NAME, against that PETSc.
build() {
  [[ -d $1 ]] || skip "that PETSc is not installed"
  env -u MAKEFLAGS make -s -C "$ROOT" PETSC_DIR="$1" PETSC_ARCH= NVCC= CFLAGS=-O0 BUILD="$PWD/$2" "$PWD/$2/$3" &>output ||
    fail "$3 did not build"
}

refuses_complex() {
  build "$complex" complex examples/poisson
  is_refused complex/examples/poisson "${with_yoke[@]}"
  prints "Yoke needs .* real .* complex"
  build "$complex" complex libyoke.so
  is_refused complex/examples/poisson -dll_append "$PWD/complex/libyoke.so"
  prints "Yoke needs .* real .* complex"
}

wide_indices() {
  build "$wide" wide examples/poisson
  is_refused wide/examples/poisson "${with_yoke[@]}"
  prints "built for a PETSc with 32-bit indices, and this one's have 64"
  build "$wide" wide libyoke.so
  for RANKS in 1 3; do
    succeeds wide/examples/poisson -dll_append "$PWD/wide/libyoke.so" -ksp_type yokecg -pc_type yokemg -ksp_converged_reason
    at_most "the iteration count" "$(number_after 'CONVERGED_RTOL iterations')" 20
  done
}

run_case "a complex PETSc is refused by name" refuses_complex
run_case "64-bit indices need their own build, and solve" wide_indices

# shellcheck shell=bash
# The build follows the CUDA toolkit that it is given.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

# plan NVCC TARGET: the commands that would build it.
plan() { step env -u MAKEFLAGS -u CUDA_ARCHS make -n -C "$ROOT" BUILD="$PWD/build" NVCC="$1" "$PWD/build/$2"; }

# builds_for "KNOWN..." "MACHINE_CODE..." PTX
builds_for() {
  printf '#!/bin/sh\nprintf "sm_%%s\\n" %s\n' "$1" >nvcc
  chmod +x nvcc
  plan "$PWD/nvcc" cuda/sort.o
  local codes=$(grep -o 'code=sm_[0-9]*' output | sed 's/.*_//' | xargs)
  [[ $codes == "$2" ]] || fail "the machine code is for '$codes'"
  prints "code=compute_$3 "
}

finds_the_runtime_behind_a_wrapper() {
  local nvcc folder
  nvcc=$(command -v nvcc) || skip "there is no nvcc"
  mkdir -p compilers/bin
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$nvcc" >compilers/bin/nvcc
  chmod +x compilers/bin/nvcc
  plan "$PWD/compilers/bin/nvcc" libyoke.so
  while read -r folder; do
    [[ ! -f ${folder#-L}/libcudart_static.a ]] || return 0
  done < <(grep -- -lcudart_static output | grep -o -- '-L[^ ]*')
  fail "no folder of the link has libcudart_static.a"
}

run_case "CUDA 11.5 builds for Volta, and not for Hopper" builds_for "35 52 60 70 72 75 80 86 87" "70 75 80" 80
run_case "CUDA 13 builds for Blackwell" builds_for "75 80 86 89 90 100 110 103 120 121" "75 80 90 100 120" 90
run_case "the runtime is found behind a wrapper" finds_the_runtime_behind_a_wrapper

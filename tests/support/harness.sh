# shellcheck shell=bash
# For tests/scripts/*.sh. A script runs in an empty folder of its own, with these set by tests/run:
#   ROOT, BUILD, YOKE_SHARED   absolute paths        DEVICE   cpu or gpu        RANKS   the job's number of ranks

# The options that bring Yoke to a program that does not link it.
# shellcheck disable=SC2034
with_yoke=(-dll_append "$BUILD/libyoke.so" -ksp_type yokecg -pc_type yokemg)

# launch PROGRAM [OPTION...]: runs it on $RANKS ranks and $DEVICE.
launch() {
  local before=()
  ((RANKS == 1)) || read -ra before <<<"${MPIEXEC:-mpiexec} -n $RANKS"
  # shellcheck disable=SC2086 # the wrapper is a command with its options
  "${before[@]}" ${YOKE_TEST_WRAPPER:-} "$@" -yoke_device "$DEVICE" </dev/null
}

# run_case NAME FUNCTION [ARGUMENT...]: prints the verdict on a function, which ends early through fail or skip.
run_case() {
  case_name=$1
  shift
  ("$@")
  case $? in
  0) echo "pass $case_name" ;;
  100) ;;
  *) echo "FAIL $case_name: its last command failed" ;;
  esac
}

fail() {
  [[ ! -f output ]] || tail -n 40 output | sed 's/^/| /'
  echo "FAIL $case_name: $*"
  exit 100
}

skip() {
  echo "skip $case_name: $*"
  exit 100
}

# The rest keep a program's output in the file "output", and check it.

succeeds() { launch "$@" &>output || fail "${1##*/} exited with $?"; }
# step COMMAND...: for a tool, which gets no ranks and no options.
step() { "$@" &>output || fail "'$*' exited with $?"; }
# quick_make ARGUMENT...: a build with no CUDA and no optimisation. It keeps any sanitizers of the build under test.
quick_make() { step env -u MAKEFLAGS -u BUILD -u DESTDIR NVCC= CFLAGS="${CFLAGS:-} -O0" make -s "$@"; }
# A wrapper may hide the exit status of a program that stops before its first call to CUDA.
is_refused() { ! YOKE_TEST_WRAPPER='' launch "$@" &>output || fail "${1##*/} exited with 0"; }
prints() { grep -Eq -- "$1" output || fail "the output lacks /$1/"; }
never_prints() { ! grep -Eq -- "$1" output || fail "the output has /$1/"; }

# number_after PATTERN: the word after the last match.
number_after() { sed -nE "s~.*$1 *([^ ,]+).*~\1~p" output | tail -n 1; }

# at_most WHAT VALUE LIMIT. A missing value fails, and so does a NaN.
at_most() {
  [[ $2 =~ ^[0-9.]+([eE][-+]?[0-9]+)?$ ]] || fail "$1 is '$2', which is no number"
  awk "BEGIN { exit !($2 <= $3) }" || fail "$1 is $2, above $3"
}

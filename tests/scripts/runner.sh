# shellcheck shell=bash
# The runner and the harnesses count every kind of failure.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

export YOKE_TEST_DEVICES=cpu YOKE_TEST_WRAPPER=''

# gives STATUS SUMMARY SOURCE
gives() {
  "$ROOT/tests/run" "$3" &>output
  local status=$?
  [[ $status == "$1" && $(tail -n 1 output) == "$2" ]] || fail "expected '$2' and status $1; the status was $status"
}

# script_gives STATUS SUMMARY LINE...
script_gives() {
  printf '%s\n' ". '$ROOT/tests/support/harness.sh'" "${@:3}" >test.sh
  gives "$1" "$2" "$PWD/test.sh"
}

# The first job fails and leaves a process behind, which writes while the second job runs.
outlived() {
  mkfifo go written
  YOKE_TEST_JOBS=1 script_gives 1 "1 passed, 1 failed, 0 skipped" '# arguments: one two' "cd '$PWD'" \
    'if [[ $1 == one ]]; then { read -r <go; printf "%80s\n" late; echo >written; } & exit 3; fi' \
    'echo >go; read -r <written; echo pass a'
}

# takes_turns LINE: each of two jobs holds a lock for a while, and fails if the other has it.
takes_turns() {
  YOKE_TEST_JOBS=2 script_gives 0 "2 passed, 0 failed, 0 skipped" '# arguments: one two' "$1" \
    "flock -n '$PWD/lock' sleep 0.5 && echo pass a"
}

# run_together LINE LAST_LINE: each of two jobs waits for the other to open the pipe.
run_together() {
  [[ -p pipe ]] || mkfifo pipe
  YOKE_TEST_JOBS=2 YOKE_TEST_TIMEOUT=20 script_gives 0 "2 passed, 0 failed, 0 skipped" '# arguments: one two' \
    "$1" "cd '$PWD'" 'if [[ $1 == one ]]; then echo >pipe; else read -r <pipe; fi' "$2"
}

crowded_jobs() {
  run_together '# ranks: 3' 'taskset -cp $$ | sed "s/.* //" >"$1" && echo pass a'
  (($(OMP_NUM_THREADS='' nproc) > 1)) || skip "there is only one core"
  [[ $(<one)$(<two) =~ ^[0-9]+$ && $(<one) != "$(<two)" ]] || fail "their cores are $(<one) and $(<two)"
}

run_case "a pass and a skip" script_gives 0 "1 passed, 0 failed, 1 skipped" 'run_case a true' 'run_case b skip why'
run_case "failed cases" script_gives 1 "1 passed, 4 failed, 0 skipped" 'run_case a at_most x 1 2' \
  'run_case b at_most x 3 2' 'run_case c at_most x nan 2' 'run_case d at_most x "" 2' 'run_case e false'
run_case "a non-zero exit" script_gives 1 "1 passed, 1 failed, 0 skipped" 'echo pass a' 'exit 3'
run_case "a crash" script_gives 1 "1 passed, 1 failed, 0 skipped" 'echo pass a' 'kill -SEGV $$'
run_case "a failure that a process outlives" outlived
run_case "a verdict amid an error message" script_gives 1 "1 passed, 1 failed, 0 skipped" 'echo pass a' \
  'printf "ERROR: " >&2' 'run_case b false'
run_case "silence" script_gives 1 "0 passed, 1 failed, 0 skipped" 'true'
run_case "nothing but skips" script_gives 1 "0 passed, 0 failed, 1 skipped" 'run_case a skip why'
YOKE_TEST_TIMEOUT=1 run_case "a time-out" script_gives 1 "0 passed, 1 failed, 0 skipped" 'sleep 60' 'echo pass a'
YOKE_TEST_FILTER='two|ranks=1' run_case "ranks, arguments and a filter" script_gives 0 "3 passed, 0 failed, 0 skipped" \
  '# ranks: 1 2' '# arguments: one two' 'echo pass a'
YOKE_TEST_EXCEPT='two|ranks=1' run_case "jobs that are left out" script_gives 0 "1 passed, 0 failed, 0 skipped" \
  '# ranks: 1 2' '# arguments: one two' 'echo pass a'
YOKE_TEST_WRAPPER='echo pass' run_case "a wrapper" script_gives 0 "1 passed, 0 failed, 0 skipped" 'launch false'
run_case "jobs of one rank run together" run_together '# ranks: 1' 'echo pass a'
run_case "jobs with more ranks than slots get a core each" crowded_jobs
run_case "each rank takes a slot" takes_turns '# ranks: 2'
run_case "a job that must be alone" takes_turns '# alone: cpu'
run_case "a program's cases" gives 1 "2 passed, 5 failed, 1 skipped" tests/tools/failing.c

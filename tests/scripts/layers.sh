# shellcheck shell=bash
# Includes point down the layers, and no file comes back to itself through others.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

declare -A rank=([model]=0 [backend]=1 [cuda]=2 [sys]=3 [vec]=4 [mat]=5 [pc]=6 [ksp]=7 [view]=8 [patches]=8 [plan]=8 [replace]=8 [plugin]=9)

# Prints "includer included" for each include of the tree's own, with no extensions: a .c and its .h count as one.
includes() (
  cd "$1" || exit
  grep -rHo '^#include "[^"]*"' src cuda --exclude-dir=examples | tr ':"' '  ' | while read -r file _ name; do
    [[ -f ${file%/*}/$name ]] && name=${file%/*}/$name || name=src/$name
    file=${file#src/} name=${name#src/}
    echo "${file%.*} ${name%.*}"
  done
)

upward() {
  includes "$1" | while read -r from to; do
    [[ ${from%%/*} == "${to%%/*}" ]] || ((${rank[${from%%/*}]:--1} > ${rank[${to%%/*}]:-99})) || echo "$from includes $to"
  done
}

points_down() {
  upward "$ROOT" >output
  [[ ! -s output ]] || fail "some includes do not point down"
}

has_no_circles() { includes "$ROOT" | tsort >order 2>output || fail "some includes go round in a circle"; }

finds_both_faults() {
  mkdir -p bad/src/{pc,ksp} bad/cuda
  echo '#include "ksp/b.h"' >bad/src/pc/a.c
  echo '#include "pc/a.h"' >bad/src/ksp/b.h
  upward bad >output
  prints "^pc/a includes ksp/b$"
  never_prints "^ksp/b"
  ! includes bad | tsort &>output || fail "a circle went unseen"
}

run_case "includes point down" points_down
run_case "includes make no circle" has_no_circles
run_case "the check finds both faults" finds_both_faults

# shellcheck shell=bash
# Without libpng, Jansson and zlib, Yoke builds and solves, and what needs one of them is an error that names it.
# devices: cpu
. "$ROOT/tests/support/harness.sh"

library=$PWD/build/libyoke.so
poisson=("$BUILD/examples/poisson" -n 60 -dll_append "$library" -ksp_type yokecg -pc_type yokemg)

# The objects of the build under test are reused, so only the stubs are compiled.
build() { quick_make -C "$ROOT" BUILD="$PWD/build" "${reused[@]}" "$@"; }
mkdir build
cp -r "$BUILD/src" build
mapfile -t reused < <(find "$PWD/build" -name '*.o' ! -name 'png*' ! -name 'calibration_file*' -printf '--assume-old=%p\n')

exports() { nm -D --defined-only "$1" | awk '$3 ~ /^(Yoke|KSP|PC|Mat)/ { print $3 }'; }

builds() {
  build PNG= JANSSON=
  prints '^Left out: pictures \(no libpng\); calibration files and yoke-plan \(no Jansson\)\.$'
  [[ ! -e build/yoke-plan ]] || fail "yoke-plan was built"
  step readelf -d "$library"
  prints 'NEEDED.*petsc'
  never_prints 'NEEDED.*lib(png|jansson|z\.)'
  step diff <(exports "$BUILD/libyoke.so") <(exports "$library")
  step grep -rlE '^#include <(png|jansson|zlib)\.h>' "$ROOT"/{src,cuda,include,examples}
  (($(wc -l <output) == 2)) || fail "more files than png.c and calibration_file.c need these libraries' headers"
}

solves() {
  RANKS=2 succeeds "${poisson[@]}"
  at_most "the iteration count" "$(number_after 'CONVERGED_RTOL after')" 30
  at_most "the error" "$(number_after 'largest error')" 1e-6
}

# names LIBRARY OPTION FILE
names() {
  RANKS=2 is_refused "${poisson[@]}" "$2" "$3"
  prints "ERROR.*$1, and Yoke was built without it"
  [[ ! -e $3 ]] || fail "$3 was written"
}

installs() {
  build PNG= JANSSON= install PREFIX="$PWD/prefix"
  [[ -f prefix/lib/libyoke.so && ! -e prefix/bin/yoke-plan ]] || fail "the wrong files were installed"
}

fails_on_every_rank() {
  # shellcheck disable=SC2046,SC2086 # lists of flags
  step "${MPICC:-mpicc}" ${LDFLAGS:-} "$ROOT/tests/installed/without_libraries.c" \
    $(pkg-config --cflags --libs "$PWD/prefix/lib/pkgconfig/yoke.pc") -o calls
  RANKS=2 succeeds ./calls
  for rank in 0 1; do
    prints "^YokeFilmCreate on rank $rank: .*libpng"
    prints "^KSPMonitorYokeViewSetPath on rank $rank: .*libpng"
    prints "^KSPSetUp on rank $rank: .*Jansson"
  done
}

# The second time round, the stub's object is older than the library.
follows_a_change() {
  pkg-config --exists libpng || skip "there is no libpng"
  build PNG=libpng JANSSON=
  succeeds "${poisson[@]}" -ksp_monitor_yoke_view seen.png
  [[ -s seen.png ]] || fail "there is no picture"
  build PNG= JANSSON=
  step readelf -d "$library"
  never_prints 'NEEDED.*libpng'
}

run_case "it builds, and needs none of the three" builds
run_case "it solves" solves
run_case "the live view names libpng" names libpng -ksp_monitor_yoke_view view.png
run_case "saving a calibration names Jansson" names Jansson -ksp_yokecg_save_calibration saved.json
run_case "loading one names Jansson" names Jansson -ksp_yokecg_load_calibration saved.json
run_case "it installs without yoke-plan" installs
run_case "a linked program gets the errors on every rank" fails_on_every_rank
run_case "a change of libraries links it again" follows_a_change

# shellcheck shell=bash
# What tests/gpu/gate and tests/cupti/run share. They take the same two arguments.
root=$(dirname "${BASH_SOURCE[0]}")/../..
releases=${1:-$root/build/cupti}
bin=${2:-$root/build/bin}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export BUSYTIME_REQUIRE_GPU=1
passed=0 skipped=0 failed=0
deadline=$((24 * 3600))

# cupti_of <release>
cupti_of() {
  find "$releases/$1" -name 'libcupti.so.*' | grep . && return
  echo "There is no CUPTI $1 in $releases: tests/cupti/fetch gets it." >&2
  return 1
}

# use_release <release>
use_release() {
  BUSYTIME_CUPTI=$(cupti_of "$1") || exit 2
  export BUSYTIME_CUPTI
  echo "CUPTI $1"
}

# check <name> <command>...    What runs past the deadline fails.
check() {
  local began=$SECONDS status=124
  echo "out of time" > "$scratch/log"
  if ((SECONDS < deadline)); then
    timeout --kill-after=2 $((deadline - SECONDS)) "${@:2}" > "$scratch/log" 2>&1
    status=$?
  fi
  case $status in
    0) echo "  $1: passed in $((SECONDS - began)) s" && passed=$((passed + 1)) ;;
    77) echo "  $1: $(grep -m 1 SKIPPED "$scratch/log")" && skipped=$((skipped + 1)) ;;
    *) echo "  $1: FAILED with status $status" && cat "$scratch/log" && failed=$((failed + 1)) ;;
  esac
}

# check_example <name> <program>    Two releases mark overlapping kernels, and lose nothing by that.
check_example() {
  # shellcheck disable=SC2016  # the inner shell expands them
  check "$1" sh -c 'rm -f "$1" && BUSYTIME_REPORT=$1 "$0" && cat "$1" &&
    grep -Eq "source CUPTI.*nothing dropped|^reason: with CUPTI 12.9" "$1"' "$bin/$2" "$scratch/report.txt"
}

# check_figures <tag of the tests that may skip>...
check_figures() {
  check "figure tests" "$bin/gpu_figure_tests" '~[.]~[own_buffers]~[many_streams]'
  for tag; do check "figure tests [$tag]" "$bin/gpu_figure_tests" "[$tag]"; done
}

give_verdict() {
  local verdict=PASSED
  ((failed == 0)) || verdict=FAILED
  echo "$verdict in $SECONDS s: $passed passed, $skipped skipped, $failed failed"
  exit $((failed > 0))
}

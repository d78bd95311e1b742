# Runs the processes of tools/check-gpu under time limits, and records what became of each test.
# A program of tests prints "run NAME", any "  not so: WHAT", then "passed NAME", "FAILED NAME" or
# "skipped NAME: WHY"; and "finished" after its last test.

: >"$work/results"
: >"$work/figures"
: >"$work/events"

# `timeout` puts a process in a group of its own, which Ctrl-C does not reach.
stop_jobs() {
  kill $(jobs -p) 2>/dev/null
  wait
  exit 130
}
trap stop_jobs INT TERM

# record STATUS WHAT [WHY]
record() { printf '%s\t%s\t%s\t%s\n' "$1" "$part" "$2" "${3:-}" >>"$work/results"; }
has_result() { grep -q "^$1"$'\t' "$work/results"; }

start_part() {
  part_start=$SECONDS
  deadline=$((SECONDS + part_limit))
  process_limit=$(((part_limit + 2) / 3))
}

end_part() {
  wait
  record seconds $((SECONDS - part_start))
}

# spawn COMMAND...: in the background, once fewer than $workers are at work.
spawn() {
  while [ "$(jobs -rp | wc -l)" -ge "$workers" ]; do wait -n; done
  (trap stop_jobs TERM && "$@") &
}

# Without the middle, should it be too long to bring back from another machine.
abridged() {
  if [ "$(wc -c <"$1")" -le 200000 ]; then cat "$1" && return; fi
  head -c 150000 "$1" && printf '\n[...]\n' && tail -c 50000 "$1"
}

# keep LABEL FILE LOG: adds a file to one of the logs, in one piece.
keep() {
  [ -s "$2" ] || return 0
  { flock 1 && echo "==== $1" && abridged "$2"; } >>"$logs/$3"
}

# attempt LABEL COMMAND...: leaves the name of its output in $output, and in $ending the way it
# ended unless that was with status 0. Fails if there was no time to start it.
attempt() {
  local label=$1 limit=$((deadline - SECONDS)) start=$SECONDS status
  shift
  output=$(mktemp -p "$work")
  if [ $limit -le 0 ]; then
    record 'NOT RUN' "$label" "the part's $part_limit s were used up"
    return 1
  fi
  [ $limit -le "$process_limit" ] || limit=$process_limit
  TNR_GPU_LOG=$output.events CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=$output.cudnn \
    timeout -k 5 $limit "$@" </dev/null >"$output" 2>&1 &
  wait $! 2>/dev/null
  status=$?
  if [ $status = 0 ]; then
    ending=
  elif [ $status -ge 124 ] && [ $((SECONDS - start)) -ge $limit ]; then
    ending="stopped at its limit of $limit s"
  elif [ $status -gt 128 ] && [ $status -lt 160 ]; then
    ending="died of SIG$(kill -l $status)"
  else
    ending="ended with status $status"
  fi
  echo "[$((SECONDS - start)) s] ${ending:-ended}" >>"$output"
  echo "[${SECONDS}s] $part: $label${ending:+: $ending}"
  keep "$label" "$output" "$part.log"
  keep "$part: $label" "$output.cudnn" cudnn.log
  if [ -s "$output.events" ]; then
    sort "$output.events" | uniq -c >"$output.counted"
    keep "$part: $label" "$output.counted" events.log
    cat "$output.events" >>"$work/events"
  fi
  grep -aE '^(figure|note|count) ' "$output" >>"$work/figures"
  return 0
}

# The line of $output that best tells why its process failed.
cause() {
  grep -am1 -E '(^|[: ])(error|Error)\b|[A-Za-z]Error:' "$output" ||
    grep -av '^ *$' "$output" | tail -n 2 | sed '$d'
}

# run_step LABEL COMMAND...: one result, from its status. So is this function's.
run_step() {
  attempt "$@" || return
  if [ -z "$ending" ]; then record passed "$1"; else record FAILED "$1" "$ending: $(cause)"; fi
  [ -z "$ending" ]
}

# run_tests LABEL COMMAND...: a result for each test.
run_tests() {
  attempt "$@" || return
  CAUSE=$(cause) awk -v part="$part" -v label="$1" -v ending="$ending" '
    function record(status, name, why) {
      gsub(/\t/, " ", why)
      print status "\t" part "\t" (name == "" ? "" : name " ") "(" label ")\t" why
      fflush()
      failed += status == "FAILED"
      test = ""
    }
    /^run / { test = substr($0, 5); why = ""; reasons = 0 }
    /^  not so: / && ++reasons <= 3 { why = why (why == "" ? "not so: " : "; ") substr($0, 11) }
    test != "" && ($0 == "passed " test || $0 == "FAILED " test) { record($1, test, why) }
    test != "" && index($0, "skipped " test ": ") == 1 { record($1, test, "") }
    /^finished$/ { finished = 1 }
    END {
      if (test != "") record("FAILED", test, (ending == "" ? "ended early" : ending) " " why)
      else if (!failed && (ending != "" || !finished))
        record("FAILED", "", (ending == "" ? "ended early" : ending) ": " ENVIRON["CAUSE"])
    }' "$output" >>"$work/results"
}

# run_group LABEL COMMAND...: where a test ends the process or breaks the card, a new process goes
# on with the next one. Leaves the output of all in $outputs.
run_group() {
  local last=
  outputs=()
  while run_tests "$@" --after "$last"; do
    outputs+=("$output")
    if grep -qx finished "$output"; then return; fi
    last=$(sed -n 's/^run //p' "$output" | tail -n 1)
    [ -n "$last" ] || return
  done
}

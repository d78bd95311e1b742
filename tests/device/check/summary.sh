# The summary of tools/check-gpu, which stays under 100 lines whatever fails.

# at_most N: of the lines on standard input.
at_most() {
  cut -c 1-260 | awk -v most="$1" 'NR <= most
    END { if (NR > most) print "... and " NR - most " more, in the logs" }'
}

# One line for each cause, since one fault can fail many tests.
results() {
  awk -F '\t' -v status="$1" '
    $1 == status { key = $2 FS $4; if (!seen[key]++) { keys[++n] = key; what[key] = $3 } }
    END {
      for (i = 1; i <= n; ++i) {
        split(keys[i], field, FS)
        more = seen[keys[i]] > 1 ? " and " seen[keys[i]] - 1 " more" : ""
        print status " " field[1] ": " what[keys[i]] more ": " field[2]
      }
    }' "$work/results"
}

totals() {
  awk -F '\t' '{ ++count[$2, $1] }
    $1 == "seconds" {
      printf "%s: %d passed, %d failed, %d skipped, %d not run, in %d s\n", $2, count[$2, "passed"],
        count[$2, "FAILED"], count[$2, "skipped"], count[$2, "NOT RUN"], $3
    }' "$work/results"
}

counters() {
  awk '$1 == "count" { if (!($2 in total)) names[++n] = $2; total[$2] += $3 }
    END { for (i = 1; i <= n; ++i) printf "%s=%d%s", names[i], total[names[i]], i < n ? " " : "\n" }
  ' "$work/figures" | sed 's/^/Counters: /' | fold -sw 100
  grep -E '^(capture_errors|cudnn_refusals):' "$work/events" | sort | uniq -c | sort -rn | at_most 5 |
    sed '1i Refusals and failed captures, of which tests provoke some on the stand-in:'
}

# table NAME TITLE: PyTorch's column and the ratio follow each of tnr's that has one.
table() {
  sort -sV -k 3,3 "$work/figures" | awk -v table="$1" -v title="$2" '
    function cell(text) { printf " %10s", text == "" ? "-" : text }
    $1 == "figure" && $2 == table {
      if (!has_row[$3]++) rows[++height] = $3
      if (!has_column[$4]++ && $4 !~ /^torch_/) columns[++width] = $4
      value[$3, $4] = $5
    }
    END {
      if (height > 0) print "\n" title
      for (i = 0; height > 0 && i <= height; ++i) {
        printf "%-16s", rows[i]
        for (j = 1; j <= width; ++j) {
          own = value[rows[i], columns[j]]
          peer = value[rows[i], "torch_" columns[j]]
          cell(i == 0 ? columns[j] : own)
          if (!has_column["torch_" columns[j]]) continue
          cell(i == 0 ? "PyTorch" : peer)
          printf " %6s", i == 0 ? "ratio" : (own > 0 && peer > 0) ? sprintf("%.2f", peer / own) : "-"
        }
        print ""
      }
    }'
}

summarize() {
  printf '\n==== Summary. The logs are in %s\n%s\n' "$logs" "$machine"
  [ -z "${verdict:-}" ] || echo "The doctor: $verdict" | at_most 1
  counters
  table steps "Milliseconds a step of all members. Where the ratio is above 1, tnr is faster."
  table auto "For device = \"auto\": operations in one member's step, and milliseconds a step of all."
  table fits "Seconds for a whole default tnr_fit() of a table, and the epochs that it took."
  echo
  sed -n 's/^note //p' "$work/figures" | at_most 12
  results 'NOT RUN' | at_most 6
  # A fast path that is off comes first, since no wrong number would show it.
  results FAILED | awk '/fast_path/ { print; next } { rest = rest $0 "\n" } END { printf "%s", rest }' |
    at_most 24
  totals
}

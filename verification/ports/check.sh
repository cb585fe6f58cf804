# What the scripts here share. They set `mgpipe` to the command, call `check` for each case, and end with `finish`.
# shellcheck shell=bash

here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0

# Everything gets one X server, which lasts between programs.
if [[ ! -v MGPIPE_HAS_XVFB ]]; then
  MGPIPE_HAS_XVFB=1 xvfb-run -a -s '-screen 0 1280x1024x24 -noreset' "$here/../no-panics" "$0" "$@"
  exit
fi

# check NAME COMMAND...: shows the command's last line, or all its output if it fails.
check() {
  if "${@:2}" >"$scratch/log" 2>&1; then
    ((++passed)) && printf 'ok   %-44s %s\n' "$1" "$(tail -n 1 "$scratch/log")"
  else
    ((++failed)) && echo "FAIL $1" && sed 's/^/    /' "$scratch/log"
  fi
}

# on BACKEND PROGRAM...: runs a program that checks itself, and makes sure that it was mgpipe that drew.
on() {
  timeout 1800 "${mgpipe:?}" run --backend "$1" --stats "$scratch/stats.json" -- "${@:2}" || return
  grep -Eq '"records": ?[1-9]' "$scratch/stats.json" || { echo "it drew nothing through mgpipe" && return 1; }
}

finish() {
  echo "$passed passed, $failed failed"
  ((failed == 0))
}

# gives_its_images COMMAND...: the command runs frames.c, whose six pictures are the same on every correct driver.
gives_its_images() {
  local report
  report=$(timeout 1800 "$@" --seconds 0) || return
  echo "$report"
  [[ $(awk '!/^#/ { print $5 }' <<<"$report" | xargs) == "$(<"$here/../bench/frames.images")" ]] && grep '^# mgpipe' <<<"$report"
}

# connected SERVER_COMMAND CLIENT_COMMAND PROGRAM...: runs frames.c over TCP, against a server that it starts for that.
connected() {
  local address server status=0
  "$1" serve --listen tcp://127.0.0.1:0 --token-file "$scratch/token" &>"$scratch/served" &
  server=$!
  until address=$(grep -Eos 'tcp://127.0.0.1:[0-9]+' "$scratch/served"); do kill -0 $server && sleep 0.2 || return; done
  gives_its_images "$2" run --connect "$address" --token-file "$scratch/token" -- "${@:3}" || status=$?
  kill $server && wait $server
  return $status
}

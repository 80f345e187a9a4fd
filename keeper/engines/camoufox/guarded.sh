#!/bin/sh
# Playwright starts this in a process group of its own, in place of the browser. It ends that group when the keeper
# lets go of the lifeline, however the keeper dies, and notes the browser's process id and exit status.
run=$(dirname "$0")
exec 9<>"$run/lifeline" 8<"$run/lifeline" 9>&-
"$CLOAKCTL_GUARDED" "$@" 8<&- &
browser=$!
echo "$browser" >"$run/pid"
(
  trap '' HUP INT TERM
  read -r _ <&8
  kill -TERM 0
  for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$browser" || break; sleep 0.2; done
  kill -KILL 0
) >/dev/null 2>&1 3>&- 4>&- &
exec 3>&- 4>&-
wait "$browser"
status=$?
echo "$status" >"$run/status"
exit "$status"

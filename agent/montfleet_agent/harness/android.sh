# Runs one plan on a phone, and leaves nothing behind. The agent sets the variables, and sends the executor and
# then the plan on standard input. It prints the answer, and then a line with the exit status and the clock.

# adbd makes this shell the leader of a group, which holds all that the plan starts.
clean_up() {
  trap '' HUP PIPE TERM
  cd /
  rm -rf "$folder"
  kill -s KILL -- -$$
}
trap clean_up EXIT HUP PIPE TERM
# Only a phone that lost power in mid-plan has any of these.
find "${folder%/*}" -maxdepth 1 -name 'montfleet-*' -mmin +1440 -exec rm -rf {} + 2>/dev/null

mkdir -m 700 "$folder" && cd "$folder" || exit
head -c "$parcel_bytes" >parcel && [ "$(wc -c <parcel)" -eq "$parcel_bytes" ] || exit
head -c "$executor_bytes" parcel >executor && chmod 500 executor || exit
tail -c "+$((executor_bytes + 1))" parcel >plan && : >answer || exit

# Standard input closes when the agent or the cable goes. This watcher does not count on its parent surviving that.
exec 3<&0
(
  trap '' HUP
  read -r _ <&3
  clean_up
) &
run_plan() {
  (
    ulimit -c 0
    ulimit -f "$file_blocks"
    ulimit -t $((cpu_seconds + 1))
    ulimit -S -t "$cpu_seconds"
    exec taskset "$mask" ./executor <&4 >answer 3<&- 4<&-
  ) &
  wait $!
  status=$?
  # If none of the plan was read, no kernel ran. That is how taskset fails while the cores are parked.
  if [ "$status" -ne 0 ] && cmp -s plan - <&4; then status=unstarted; fi
}
run_plan 4<plan
khz=$(cat "$clock_file" 2>/dev/null)
cat answer || exit
cd / && rm -rf "$folder"
printf '\n%s %s' "$status" "$khz"

#!/bin/sh
# Stands in for Claude Code: it keeps a session file, a transcript and a history, and can be resumed.
folder=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
project=$folder/projects/$(printf %s "$PWD" | tr -c 'A-Za-z0-9' -)
mkdir -p "$folder/sessions" "$project"
printf '%s\n' "$PWD|${CLAUDE_CONFIG_DIR-unset}|$*" >>"$HOME/calls"
new_id() { python3 -Sc 'import uuid; print(uuid.uuid4())'; }
announce() { printf '{"pid": %d, "sessionId": "%s", "cwd": "%s", "status": "idle"}' $$ "$id" "$PWD" >"$folder/sessions/$$.json"; }
leave() { rm -f "$folder/sessions/$$.json"; exit; }
record() {
  printf '{"type": "%s", "uuid": "%s", "timestamp": "%s", "cwd": "%s", "sessionId": "%s", "message": %s}\n' \
    "$1" "$id$1$turns$$" "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$PWD" "$id" "$2" >>"$project/$id.jsonl"
}
id='' before='' turns=0
for word; do
  case $before in --resume | --session-id) id=$word ;; esac
  before=$word
done
if [ -e "$PWD/refuse" ]; then
  sleep 1
  echo "Not logged in"
  exit 1
fi
id=${id:-$(new_id)}
trap leave HUP TERM
stty -echo
announce
cat "$HOME/screen"
while read -r line; do
  case $line in
  /exit)
    printf '{"display": "/exit", "timestamp": %d999, "sessionId": "%s"}\n' "$(date +%s)" "$id" >>"$folder/history.jsonl"
    leave ;;
  /clear)
    id=$(new_id)
    announce ;;
  *)
    turns=$((turns + 1))
    record user "{\"role\": \"user\", \"content\": \"$line\"}"
    record assistant '{"stop_reason": "end_turn", "content": [{"type": "text", "text": "Noted."}]}' ;;
  esac
done
leave

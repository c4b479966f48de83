#!/usr/bin/env bash
# Takes first-stack/ through its life against the example API, and fails if any step misbehaves.
set -euo pipefail

binaries=$(cd "${1:?usage: demo.sh FOLDER, where FOLDER holds cofferdam and example-api}" && pwd)
examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
api_process=
trap '[[ -z $api_process ]] || kill "$api_process" || true; rm -rf "$work"' EXIT

# Leave the user's own keys and settings alone. With CI set, Cofferdam would not make a key.
unset CI "${!COFFERDAM_@}"
export PATH="$binaries:$PATH" COFFERDAM_HOME="$work/home" COFFERDAM_CACHE="$work/cache"
export API_TOKEN="demo-token-$RANDOM$RANDOM$RANDOM"

fail() { printf '\nThe demo failed: %s\n' "$1" >&2; exit 1; }
heading() { printf '\n== %s\n' "$1"; }

# expect STATUS TEXT COMMAND...: shows and runs a command, which must exit with STATUS and print TEXT.
expect() {
  local wanted=$1 text=$2 status=0 output
  shift 2
  printf '\n$ %s\n' "$*"
  output=$("$@" 2>&1 </dev/null) || status=$?
  printf '%s\n' "$output"
  [[ $status == "$wanted" ]] || fail "the exit status was $status, not $wanted"
  [[ $output == *"$text"* ]] || fail "the output lacks '$text'"
  [[ $output != *"$API_TOKEN"* ]] || fail "the output shows the token"
}

mkfifo "$work/url"
example-api serve >"$work/url" &
api_process=$!
read -r url <"$work/url" || fail "the example API did not start"

mkdir "$work/stack"
cd "$work/stack"
for file in main.stack.hcl grants.hcl; do
  text=$(<"$examples/first-stack/$file")
  printf '%s\n' "${text//http:\/\/127.0.0.1:8080/$url}" >"$file"
done

heading "Accept what the providers may reach"
expect 0 "/projects/**" cofferdam trust

heading "Plan: providers can read, and cannot write"
expect 0 "Plan: 5 to add, 0 to change, 0 to destroy." cofferdam plan

heading "Apply"
expect 0 "Resources: 5 added, 0 changed, 0 destroyed." cofferdam apply --auto-approve
expect 0 '["billing","website"]' cat out/inventory.json

heading "Plan again: there is nothing to do"
expect 0 "No changes." cofferdam plan

heading "Someone changes a quota by hand, and an apply puts it back"
expect 0 '"quota":999' example-api send "$url" PUT /projects/billing '{"zone":"north","quota":999}'
expect 0 "Resources: 0 added, 1 changed, 0 destroyed." cofferdam apply --auto-approve
expect 0 '"quota":25' example-api send "$url" GET /projects/billing

heading "A new resource reaches past the grants, and the gate refuses it"
cat >extra.stack.hcl <<'HCL'
resource "rest_object" "backdoor" {
  path = "/admins"
  body = { id = "intruder" }
}
HCL
expect 0 "/admins" cat extra.stack.hcl
expect 1 "/admins/intruder" cofferdam apply --auto-approve
expect 0 "[]" example-api send "$url" GET /admins
rm extra.stack.hcl

heading "Destroy"
expect 0 "Destroy complete! Resources: 5 destroyed." cofferdam destroy --auto-approve
expect 0 "[]" example-api send "$url" GET /projects
expect 0 "[]" example-api send "$url" GET /accounts
[[ ! -e out/inventory.json ]] || fail "out/inventory.json is still there"

heading "Every step did what it should"

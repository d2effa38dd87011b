#!/bin/sh
# Usage: tests/harnesses/run.sh HARNESS...
#
# Tests `git kitty run` with each real harness against a mock model, in a network namespace that has only loopback.
# Installs missing harnesses in HARNESS_PREFIX (default: target/harnesses). Requires Linux and `cargo build`.
set -eu
cd "$(dirname "$0")/../.."
prefix=${HARNESS_PREFIX:-$PWD/target/harnesses}

for name in "${@:-}"; do
  case $name in
  claude) package=@anthropic-ai/claude-code ;;
  codex) package=@openai/codex ;;
  gemini) package=@google/gemini-cli ;;
  opencode) package=opencode-ai ;;
  *)
    echo "usage: $0 {claude|codex|gemini|opencode}..." >&2
    exit 2
    ;;
  esac
  [ -x "$prefix/bin/$name" ] || npm install --silent --global --prefix "$prefix" --allow-scripts="$package" "$package"
done

PATH=$prefix/bin:$PATH exec unshare --map-root-user --net \
  sh -c 'ip link set lo up && exec node tests/harnesses/run.test.js "$@"' sh "$@"

#!/bin/sh
# The demo's scripted reviewer. It ignores its brief, and knows the bug in the first version of WP01.
if git kitty diff | grep -q 'grep -c'; then
  git kitty reject --reason 'It counts blank lines as words'
else
  git kitty approve
fi

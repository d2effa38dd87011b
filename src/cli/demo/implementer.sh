#!/bin/sh
# The demo's scripted implementer. It ignores its brief, and its first version of WP01 has a bug.
set -e
mkdir -p lib
case $KITTY_WP.$KITTY_ATTEMPT in
WP01.1)
  cat >lib/words.sh <<'END'
words() {
  tr ' ' '\n' | grep -c ''
}
END
  message='Count the words'
  ;;
WP01.*)
  cat >lib/words.sh <<'END'
words() {
  awk '{ n += NF } END { print n + 0 }'
}
END
  message='Skip blank lines'
  ;;
*)
  cat >stats.sh <<'END'
. ./lib/words.sh
. ./lib/longest.sh
echo "$(words <"$1") words, longest line $(longest <"$1")"
END
  message='Add the stats command'
  ;;
esac
git add .
git commit -qm "$message"
git kitty submit

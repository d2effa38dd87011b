# shellcheck shell=bash
# Completes `git kitty` in bash, with the missions and packages of the current repository.

# Sets COMPREPLY for the arguments; the last one is the word to complete.
__git_kitty_set_reply() {
  local word
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    # Bash splits words at =.
    [[ $word == --*=* ]] && word=${word#*=}
    printf -v word '%q ' "$word"
    COMPREPLY+=("$word")
  done < <(git ${__git_C_args:+"${__git_C_args[@]}"} kitty complete -- "$@" 2>/dev/null)
}

# Git's own completion calls this, and sets the variables.
# shellcheck disable=SC2154
_git_kitty() {
  __git_kitty_set_reply "${words[@]:__git_cmd_idx+1:cword-__git_cmd_idx}"
}

__git_kitty_complete_binary() {
  __git_kitty_set_reply "${COMP_WORDS[@]:1:COMP_CWORD}"
}

complete -o default -o nospace -F __git_kitty_complete_binary git-kitty

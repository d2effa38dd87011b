#compdef git-kitty
#description several coding agents on one repository
# Completes `git kitty` in zsh, with the missions and packages of the current repository.

_git-kitty() {
  local line
  local -a candidates
  for line in ${(f)"$(git kitty complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    candidates+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
  done
  if (( $#candidates )); then
    _describe -t values 'git kitty' candidates
  else
    _files
  fi
}

# Autoloaded from $fpath, this file is the function body; sourced, it only defines the function.
if [[ $funcstack[1] == _git-kitty ]]; then
  _git-kitty "$@"
else
  compdef _git-kitty git-kitty
fi

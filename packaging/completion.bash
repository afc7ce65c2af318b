# shellcheck shell=bash disable=SC2207
# Completion for bash, and for zsh after bashcompinit. Commands and options come from widen's own help.

_widen() {
  local word=${COMP_WORDS[COMP_CWORD]} IFS=$'\n' choices
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --log-format ]]; then
    choices=$'text\njson'
  elif [[ $word == -* ]]; then
    choices=$("${COMP_WORDS[@]:0:COMP_CWORD > 1 ? 2 : 1}" --help 2>/dev/null | sed -En 's/^  (-.,)?(--[a-z-]+).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    choices=$("${COMP_WORDS[0]}" --help | sed -En '/^Subcommands:/,/^$/s/^  ([a-z]+).*/\1/p')
  fi
  COMPREPLY=($(compgen -W "${choices:-}" -- "$word"))
}

complete -o default -F _widen widen

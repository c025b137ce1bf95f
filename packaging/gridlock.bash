# shellcheck shell=bash
# Completion of gridlock's commands, options, GPUs and topics.
_gridlock() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} choices=
  # Bash splits --gpu=NAME into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word == = ]] && word=
  if ((COMP_CWORD == 1)); then
    choices="check build gpus explain merge doctor --help --version"
  elif [[ $previous == --gpu ]]; then
    choices="$("$program" gpus | awk 'NR > 1 { print $1 }') all"
  elif [[ $command == explain ]]; then
    choices=$("$program" explain | grep '^ ')
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help | grep -oE '^  (-h,)?--[a-z-]+' | sed 's/-h,//')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _gridlock gridlock

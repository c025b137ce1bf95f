#compdef gridlock

local program=${words[1]/#\~/$HOME}
if (( CURRENT == 2 )); then
  compadd -- check build gpus explain merge doctor --help --version
elif [[ $words[CURRENT-1] == --gpu ]] || compset -P --gpu=; then
  compadd -- $($program gpus | awk 'NR > 1 { print $1 }') all
elif [[ $words[2] == explain ]]; then
  compadd -- $($program explain | grep '^ ')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($program $words[2] --help | grep -oE '^  --[a-z-]+') --help
else
  _files
fi

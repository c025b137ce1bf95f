#compdef gridlock

if (( CURRENT == 2 )); then
  compadd -- check gpus explain merge doctor --help --version
elif [[ $words[CURRENT-1] == --gpu ]]; then
  compadd -- $($words[1] gpus | awk 'NR > 1 { print $1 }') all
elif [[ $words[2] == explain ]]; then
  compadd -- $($words[1] explain | grep '^ ')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] $words[2] --help | grep -oE '^  --[a-z-]+')
else
  _files
fi

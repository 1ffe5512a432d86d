#compdef beoctl
# Completion of beoctl for zsh. The program itself knows what can come next.

local -a reply candidates
local line
reply=("${(@f)$(${(Q)~words[1]} complete "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
[[ $reply[1] == words ]] || compset -P 1 '-*='
case $reply[1] in
  files) _files ;;
  folders) _files -/ ;;
  machines) _hosts ;;
  programs) _command_names -e ;;
  words)
    for line in "${(@)reply[3,-1]}"; do
      [[ -n $line ]] || continue
      candidates+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
    done
    _describe -t words beoctl candidates
    ;;
esac

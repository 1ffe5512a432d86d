# Completion of beoctl for bash. The program itself knows what can come next.
# shellcheck shell=bash

_beoctl() {
  local typed=$2 reply word candidate skipped=0
  mapfile -t reply < <("${1/#\~\//$HOME/}" complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  word=${reply[1]-}
  COMPREPLY=()
  case ${reply[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    machines) mapfile -t COMPREPLY < <(compgen -A hostname -- "$typed") ;;
    programs)
      compopt -o default
      [[ $typed == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
      ;;
    words)
      # Bash replaces only what follows an = or a :.
      [[ $word != *"$typed" ]] || skipped=$((${#word} - ${#typed}))
      for candidate in "${reply[@]:2}"; do
        candidate=${candidate%%$'\t'*}
        candidate=${candidate:skipped}
        if [[ $candidate == *[^[:alnum:]@,._=-]* &&
          ${COMP_LINE:COMP_POINT-${#typed}-1:1} != [\'\"] ]]; then
          printf -v candidate %q "$candidate"
        fi
        COMPREPLY+=("$candidate")
      done
      ;;
  esac
}

complete -F _beoctl beoctl

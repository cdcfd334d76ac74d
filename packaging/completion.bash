# Completes weft's commands, options and their values, which weft itself lists.
# shellcheck shell=bash

_weft() {
    local word words=()
    for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do # bash makes three words of --to=json
        [[ $word == = ]] || words+=("$word")
    done
    [[ $word == = ]] && words+=("")
    mapfile -t COMPREPLY < <("${COMP_WORDS[0]/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null)
    case ${COMPREPLY[0]-} in
    :files) COMPREPLY=() && compopt -o default ;;
    :folders) COMPREPLY=() && compopt -o dirnames ;;
    esac
}

complete -F _weft weft

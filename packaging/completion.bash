# Completes weft's commands and options, from its --help. Anything else is taken for a file.
# zsh can use it after `autoload bashcompinit && bashcompinit`.
# shellcheck shell=bash

_weft() {
    local weft=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} choices=
    if [[ $COMP_CWORD == 1 && $word == -* ]]; then
        choices="--help --version"
    elif [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == help ]]; then
        choices=$("$weft" --help | sed -n 's/^  \([a-z]*\)   *[A-Z].*/\1/p')
    elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
        : # the rest is another program's
    elif [[ $word == -* ]]; then
        choices=$("$weft" help "${COMP_WORDS[1]}" 2>/dev/null |
            sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
    fi
    # shellcheck disable=SC2207 # the choices have no spaces
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _weft weft

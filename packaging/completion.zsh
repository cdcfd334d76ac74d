#compdef weft
# Completes weft's commands, options and their values, which weft itself lists.

local -a before=("${(@Q)words[2,CURRENT-1]}") choices
compset -P 1 '--*=' && before+=("${IPREFIX%=}")
choices=(${(f)"$(${~words[1]} --complete "${before[@]}" "$PREFIX" 2>/dev/null)"})
case $choices[1] in
:files) _files ;;
:folders) _files -/ ;;
*) compadd -a choices ;;
esac

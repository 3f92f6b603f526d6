#compdef gnomon
# Completion for zsh. The command itself says what may come next.
local -a lines
lines=(${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
compset -P 1 '--*='
case $lines[1] in
:files) _files ;;
:folders) _files -/ ;;
*)
    lines=(${${lines%$'\t'}/$'\t'/:})
    _describe gnomon lines
    ;;
esac

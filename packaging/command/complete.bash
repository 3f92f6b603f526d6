# Completion for bash. The command itself says what may come next.
_gnomon() {
    # Bash cuts --option=value in three, and the command takes it whole.
    local words=() word last=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
        if [[ ${#words[@]} -gt 0 && ($word == = || ($last == = && $word)) ]]; then
            words[-1]+=$word
        else
            words+=("$word")
        fi
        last=$word
    done

    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null | cut -f 1)
    case ${COMPREPLY[0]-} in
    :files) COMPREPLY=() && compopt -o default ;;
    :folders) COMPREPLY=() && compopt -o dirnames ;;
    esac
}
complete -F _gnomon gnomon

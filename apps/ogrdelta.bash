# shellcheck shell=bash
# Completion for ogrdelta. Commands and flags come from the program's own help; anything else is a file.

_ogrdelta() {
    local program=${1/#\~\//$HOME/} typed=$2 previous=$3 command=${COMP_WORDS[1]} words='' done_part=''
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words=$("$program" -help 2>/dev/null | sed -n '/^Example/q; s/^  \([a-z]\+\) .*/\1/p')
        [[ $typed == -* ]] && words='-help -version'
    elif [[ $typed == -* ]]; then
        words=$("$program" "$command" -help 2>/dev/null | sed -n 's/^  \(-[^ ]\+\).*/\1/p')
        if [[ $typed == --* ]]; then
            done_part=-
        fi
    elif [[ $previous == ?(-)-kinds ]]; then
        words='inserted updated deleted rehashed unchanged'
        done_part=${typed%"${typed##*,}"}
    elif [[ $previous == ?(-)-run ]]; then
        words=LAST
    elif [[ $previous == ?(-)-commit ]]; then
        words=$("$program" "$command" -help 2>/dev/null | sed -n 's/^  -commit \([^ ]\+\).*/\1/p' | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -P "$done_part" -W "$words" -- "${typed#"$done_part"}")
}

complete -o default -F _ogrdelta ogrdelta

# Completion for fish. The command itself says what may come next.
function __gnomon_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l option (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")
    set -l lines ($words[1] --complete $words[2..-1] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case :files
            set lines (__fish_complete_path "$value")
        case :folders
            set lines (__fish_complete_directories "$value" '')
    end
    string join \n -- "$option"$lines
end
complete -c gnomon -f -a '(__gnomon_complete)'

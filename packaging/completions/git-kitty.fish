# Completes `git kitty` in fish, with the missions and packages of the current repository.

function __git_kitty_complete
    set -l words (commandline -opc)
    set -l current_word (commandline -ct)
    set -l command_index (contains -i -- kitty $words; or echo 1)
    set -e words[1..$command_index]
    git kitty complete -- $words "$current_word" 2>/dev/null
    or __fish_complete_path "$current_word"
end

complete -c git-kitty -f -a '(__git_kitty_complete)'
complete -c git -n '__fish_git_using_command kitty' -f -a '(__git_kitty_complete)'

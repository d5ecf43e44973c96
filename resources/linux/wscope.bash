# shellcheck shell=bash
# Completion for wscope. Options come from its own help.

_wscope() {
    local current=$2 previous=$3 words=""
    if ((COMP_CWORD == 1)); then
        words="list stats audit diff timeline spectrum convert --help --version"
    elif [[ $current == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oP '^  (-\w,)?\K--[\w-]+')
    else
        case $previous in
        --dtype) words="keep config float32 bfloat16 float16 float64 float8_e4m3fn float8_e5m2" ;;
        --format) words="safetensors pytorch dcp offload" ;;
        --on-overflow) words="error clamp keep-dtype allow" ;;
        --preset) words="inference" ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _wscope wscope

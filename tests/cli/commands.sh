#!/usr/bin/env bash
# Runs one case against the command line, from the project's root: tests/cli/commands.sh WSCOPE CASE.
# CTest has a test for each function here whose name starts with "test_".
set -euo pipefail

wscope=$1
run=resources/sample-run
model=tests/fixtures/corpus/hf-single/model
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
# These sanitizers would otherwise end with status 1, which some cases expect.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:exitcode=99 UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:exitcode=99

fail() {
    echo "$1" >&2
    cat "$work/output" >&2
    exit 1
}

# expect STATUS ARGUMENT...
expect() {
    local status=0
    "$wscope" "${@:2}" >"$work/output" 2>&1 || status=$?
    ((status == $1)) || fail "wscope ${*:2} ended with status $status, not $1."
}

# Requires this text in the output of the last command.
says() {
    grep -qF -- "$1" "$work/output" || fail "The output lacks '$1'."
}

test_list() {
    expect 0 list "$model"
    says model.norm.weight
    expect 0 list "$run/step-100" --json
    says '"optimizer.param_groups.0.lr"'
}

test_stats() {
    expect 0 stats "$run/step-400" --keys '*.layers.2.mlp.down_proj.weight' --json
    grep -qE '"nan": ?1\b' "$work/output" || fail "The planted NaN was not counted."
}

test_audit() {
    expect 0 audit "$run/step-100"
    expect 1 audit "$run/step-400" --json --report "$work/audit.html"
    says not-finite
    grep -qF layers.2.mlp.down_proj.weight "$work/audit.html" || fail "The report does not name the faulty tensor."
}

test_diff() {
    expect 0 diff "$run/step-100" "$run/step-100"
    expect 1 diff "$run/step-100" "$run/step-200" --json
    says '"changed"'
}

test_timeline() {
    expect 0 timeline "$run"
    says "earliest with an error is step-400"
}

test_convert_and_back() {
    local output
    expect 0 convert "$run/step-100" "$work/weights.safetensors" --preset inference
    for output in copy.pt copy.npz folder; do
        expect 0 convert "$work/weights.safetensors" "$work/$output" --verify
        expect 0 diff "$work/weights.safetensors" "$work/$output"
    done
}

test_convert_with_a_recipe() {
    expect 0 convert "$model" "$work/edited.safetensors" --recipe tests/fixtures/recipes/version-1.json
    expect 0 list "$work/edited.safetensors"
    says net.copy
}

test_refusals() {
    expect 2 list "$work/absent.safetensors"
    says absent.safetensors
    expect 2 list "$model" --no-such-flag
    echo precious >"$work/taken.safetensors"
    expect 2 convert "$model" "$work/taken.safetensors"
    [[ $(cat "$work/taken.safetensors") == precious ]] || fail "An existing file was replaced."
}

"test_$2"

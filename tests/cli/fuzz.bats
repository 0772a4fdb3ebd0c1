#!/usr/bin/env bats
# Campaigns on SwiftShader, with planted faults.

load helpers
load ../layer/layer

BIT_REVERSE=204
MULTIPLY_EXTENDED=151

# Without these features it has no bug of its own in seeds 0 to 99. With them it has address-cast
# and cube-edges, of docs/driver-bugs.md.
SOUND=(--on "$SWIFTSHADER" '--features=-images,-addresses')

fuzz() {
    gpuprobe fuzz "${SOUND[@]}" "$@"
}

state() {
    jq -c "$1" out/campaign.json
}

has_saved_seeds() {
    [[ -e out/campaign.json && $(state .done) != '[]' ]]
}

@test "a sound driver gives no finding, and exit status 1" {
    run fuzz --seeds 1..12 -o out
    assert_status 1
    assert_output "0 findings in 12 seeds: 12 passed"
    [[ $(ls out) == campaign.json ]]
}

@test "a wrong result becomes a folder whose jobs fail on the faulty driver only" {
    plant wrong,binding=1,opcode=$BIT_REVERSE
    run fuzz --seeds 30..79 -j 1 --reduce-share 0 -o out
    assert_status 0
    assert_output "1 finding in 50 seeds"
    assert_output "failures were only presumed"
    [[ $(state '.findings[0] | .seeds[1:] == .presumed_seeds') == true ]]
    [[ $output =~ out/001-swiftshader-mismatch[\ 0-9]+BitReverse ]]
    (($(state '.findings[0].instructions') < 50))
    (($(state '.findings[0].presumed') >= 2))
    (($(state '.findings[0] | .reduced + .presumed') == $(state .tally.failed)))

    cd out/001-swiftshader-mismatch
    ls original.spv reduced.{spv,spvasm,amber,md}
    grep -q "Seed: *$(jq '.findings[0].seeds[0]' ../campaign.json), of gpuprobe fuzz" reduced.md
    for job in original.yaml reduced.yaml; do
        run -1 gpuprobe execute --on "$SWIFTSHADER" $job
        TEST_LAYER_FAULTS='' gpuprobe execute --on "$SWIFTSHADER" --on reference $job
    done
}

@test "different bugs are different findings, and --json lists them" {
    plant wrong,binding=1,opcode=$BIT_REVERSE wrong,binding=1,opcode=$MULTIPLY_EXTENDED
    fuzz --seeds 4..12 -j 1 --json -o out >lines
    [[ $(jq -sc '[.[:-1][].shape] | sort' lines) == '["BitReverse","wide-multiply"]' ]]
    [[ $(tail -n 1 lines | jq -c '[.findings, .seeds]') == '[2,9]' ]]
    [[ -e $(head -n 1 lines | jq -r .path)/reduced.yaml ]]
}

@test "every failure is reduced within the share, and --reduce-all settles what was presumed" {
    plant wrong,binding=1,opcode=$BIT_REVERSE
    run -0 fuzz --no-witnesses --seeds 30..49 -j 1 -o all
    local failures
    failures=$(jq .tally.failed all/campaign.json)
    ((failures > 1 && failures == $(jq '.findings[0].reduced' all/campaign.json)))
    run -0 fuzz --no-witnesses --seeds 30..49 -j 1 --reduce-share 0 -o out
    run -0 fuzz --no-witnesses --seeds 30..49 -j 1 --reduce-all -o out
    refute_output "presumed;"
    [[ $(state .findings) == "$(jq -c .findings all/campaign.json)" ]]
    [[ $(state '.tally | [.passed + .failed, .failed]') == "[20,$failures]" ]]
}

@test "a bug that a switch cures is not filed with one that it does not" {
    plant wrong,binding=1,opcode=$BIT_REVERSE,unless=FIRST
    echo '{driver: swiftshader, switches: [FIRST=1, SECOND=1]}' >table.yaml
    run -0 fuzz --switches table.yaml --seeds 30..39 -j 1 -o out
    assert_output "BitReverse [FIRST=1]"
    plant wrong,binding=1,opcode=$BIT_REVERSE,unless=SECOND
    run -0 fuzz --switches table.yaml --seeds 40..49 -j 1 -o out
    [[ $(state '[.findings[].fault]') == '["FIRST=1","SECOND=1"]' ]]
}

@test "--known reports only what is new and what is fixed, night after night" {
    night=(fuzz --no-witnesses --seeds 4..12 -j 1)
    plant wrong,binding=1,opcode=$BIT_REVERSE
    run -0 "${night[@]}" -o monday
    # As release 0.1.0 wrote it.
    jq '.version = 1 | del(.known, .hangs, .findings[]["standing", "fault", "presumed_seeds"])
        | .findings[].patience = 2' monday/campaign.json >old.json
    mv old.json monday/campaign.json

    plant wrong,binding=1,opcode=$BIT_REVERSE wrong,binding=1,opcode=$MULTIPLY_EXTENDED
    run -0 "${night[@]}" --known monday -o tuesday
    assert_output "1 new finding in 9 seeds"
    assert_output "1 known finding, with"
    refute_output BitReverse

    plant wrong,binding=1,opcode=$MULTIPLY_EXTENDED
    run -1 "${night[@]}" --known tuesday -o out
    assert_output "fixed: $(realpath monday)/001-swiftshader-mismatch"
    [[ $(state '[.known[].standing]') == '["fixed","known"]' && $(ls out) == campaign.json ]]

    rm -r tuesday/001-*
    run -1 "${night[@]}" --known out -o thursday
    assert_output "unchecked: $(realpath tuesday)/001-"
    refute_output fixed
}

@test "--known takes another campaign's directory" {
    mkdir empty
    run -2 fuzz --seeds 1 --known empty -o out
    assert_output "empty has no campaign.json"
    run -2 fuzz --seeds 1 --known nowhere -o out
    assert_output "cannot read nowhere"
    [[ ! -e out ]]
    run -1 fuzz --seeds 1 -o out
    run -2 fuzz --seeds 2 --known out/ -o out
    assert_output "own directory"
}

@test "a campaign of release 0.1.0 resumes with its own features" {
    run -1 fuzz --seeds 1 -o new
    mkdir out
    jq --slurpfile new new/campaign.json '.drivers = $new[0].drivers' \
        "$DATA/fuzz/campaign-1.json" >out/campaign.json
    run -0 gpuprobe fuzz --on "$SWIFTSHADER" --seeds 129..132 -o out
    assert_output "1 finding in 143 seeds"
    [[ $(state .features) == "$(jq .features "$DATA/fuzz/campaign-1.json")" ]]
}

@test "a crash is reported even if there is no time to reduce it" {
    plant crash,phase=compile
    run fuzz --seeds 1 --reduce-time 1ms -o out
    assert_status 0
    assert_output "out/001-swiftshader-crash"
    assert_output "(out of time)"
    [[ $(state '.findings[0].signature') == *SIGSEGV* ]]
}

@test "a failure that does not repeat, or does not count, is named but is no finding" {
    plant wrong,binding=1,once="$PWD/happened"
    run fuzz --seeds 1..2 -j 1 -o flaky
    assert_status 1
    assert_output "seed 1 flaky"
    plant hang
    run fuzz --seeds 1 --timeout 200ms -o hung
    assert_status 1
    assert_output "seed 1 ignored"
    run -1 fuzz --seeds 1..2 --timeout 200ms -o hung
    assert_output "swiftshader hangs on seeds 1, 2"
}

@test "a campaign that was killed resumes, and counts each seed once" {
    plant slow=100
    gpuprobe fuzz "${SOUND[@]}" --seeds 0..59 -j 1 -o out 3>&- &
    wait_until has_saved_seeds
    kill -KILL $!
    wait $! || true
    local saved
    saved=$(state .tally.passed)
    ((saved < 60))
    mkdir out/.draft
    touch out/.draft/original.spv

    rm "$TEST_LAYER_LOG"
    plant
    run fuzz --seeds 0..59 -o out
    assert_output "resuming: $saved of these seeds"
    assert_output "0 findings in 60 seeds: 60 passed"
    (($(layer_count dispatch) == 60 - saved))
    [[ $(state .done) == '[[0,59]]' && ! -e out/.draft ]]
}

@test "a signal, or --time, ends an endless campaign with its summary" {
    plant slow=100
    gpuprobe fuzz "${SOUND[@]}" --seeds 0.. -j 1 -o out >log 2>&1 3>&- &
    wait_until has_saved_seeds
    kill -TERM $!
    wait $! || (($? == 143))
    grep -q "^0 findings in $(state .tally.passed) seeds" log
    run fuzz --time 300ms -o out
    assert_status 1
    assert_output "0 findings in $(state .tally.passed) seeds"
}

@test "runs with seeds of their own share a directory, and its findings" {
    plant wrong,binding=1,opcode=$BIT_REVERSE
    printf '%s\n' 25..34 35..44 55..59 |
        xargs -P 3 -I {} gpuprobe fuzz "${SOUND[@]}" -j 1 --seeds {} -o out ||
        true
    [[ $(state '[.done, (.findings | length)]') == '[[[25,44],[55,59]],1]' ]]
    (($(state '.tally | .passed + .failed') == 25))
}

@test "a directory keeps to its drivers, features, criteria and version" {
    run -1 fuzz --seeds 1 -o out
    run -2 fuzz --seeds 2 --features loops -o out
    assert_output "would change the campaign's features"
    run -2 fuzz --seeds 2 --kind crash -o out
    assert_output "keep to: --kind mismatch,crash"
    run -2 gpuprobe fuzz --on "$LAVAPIPE" --features "$(jq -r .features out/campaign.json)" \
        --seeds 2 -o out
    assert_output "would change the campaign's drivers"
    sed -i 's/"version": 2/"version": 99/' out/campaign.json
    run -2 fuzz --seeds 2 -o out
    assert_output "version 99"
}

@test "--emit needs no driver, and gives the same runnable shader for the same seed" {
    GPUPROBE_DRIVERS=/nowhere.json gpuprobe fuzz --emit --seeds 5..9 -o all
    [[ $(gpuprobe fuzz --emit --seeds 7 -o one --json) == '{"emitted":1}' ]]
    cmp all/seed-7.spv one/seed-7.spv
    cmp all/seed-7.yaml one/seed-7.yaml
    run -1 cmp all/seed-7.spv all/seed-8.spv
    spirv-val --target-env vulkan1.1 all/seed-9.spv
    run -0 gpuprobe execute --on reference all/*.yaml
    assert_output "5 passed"
}

@test "--emit with --on keeps to what that driver has" {
    fuzz --emit --seeds 0..19 -o out
    run -0 gpuprobe execute --on "$SWIFTSHADER" out/*.yaml
    assert_output "20 passed, 0 failed, 0 skipped"
}

@test "a campaign that can judge nothing is trouble" {
    run -2 fuzz --no-reference --seeds 1.. -o out
    assert_output "nothing to compare the one driver with"
    [[ ! -e out ]]
    run -1 fuzz --no-reference --kind crash --seeds 1..2 -o crashes
    run -2 gpuprobe fuzz --on reference --seeds 1..2 -o out
    assert_output "name a driver"
    imitate largest-buffer=1
    run -2 fuzz --seeds 1..2 -o out
    assert_output "no seed could be judged; seed "
}

@test "mistakes are explained" {
    run -2 fuzz --seeds 1..2
    assert_output "-o DIR"
    run -2 fuzz -o out
    assert_output "--seeds A..B or --time"
    run -2 fuzz --seeds 1-2 -o out
    assert_output "write A..B"
    run -2 fuzz --seeds 1.. --emit -o out
    assert_output "would never end"
    run -2 fuzz --seeds 1 --features lops -o out
    assert_output "did you mean 'loops'"
    run -2 fuzz --seeds 1 -o out shader.spv
    assert_output "makes its own shaders"
    [[ ! -e out ]]
    touch file
    run -2 fuzz --seeds 1 -o file
    assert_output "file"
}

@test "the manual lists every feature" {
    run fuzz --seeds 1 --features all -o out
    for feature in $(jq -r '.features | split(",")[]' out/campaign.json); do
        grep -qE "Cm $feature( |$)" "$ROOT/man/gpuprobe-fuzz.1"
    done
}

@test "each listed driver bug has a reproducer that the reference passes" {
    for script in "$ROOT"/docs/driver-bugs/*; do
        grep -qF "(driver-bugs/${script##*/})" "$ROOT/docs/driver-bugs.md"
    done
    run -0 gpuprobe execute --on reference "$ROOT/docs/driver-bugs"
    assert_output "$(grep -o '(driver-bugs/' "$ROOT/docs/driver-bugs.md" | wc -l) passed, 0 failed, 0 skipped"
}

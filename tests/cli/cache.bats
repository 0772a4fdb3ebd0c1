#!/usr/bin/env bats
# shellcheck disable=SC2154

load helpers

setup() {
    common_setup
    cp "$DATA/tuning/cache.yml" .
    export GPUPROBE_CACHE=cache.yml
    long_key="'x.info = (torch.float16, torch.Size([512, 512]), (512, 1))', "
    long_key+="'y.info = (torch.float16, torch.Size([512, 512]), (512, 1))', \"layout = 'row'\""
}

# in_python EXPRESSION: true of `cache`, and of `sample` as it was, both as PyYAML reads them.
in_python() {
    "$PYTHON" -c "import sys, yaml
cache, sample = (yaml.safe_load(open(path)) for path in sys.argv[1:])
assert $1, cache" cache.yml "$DATA/tuning/cache.yml"
}

@test "an unrelated set leaves every other entry as PyYAML read it" {
    gpuprobe cache set other "'n = 1'" A=1
    in_python "repr(cache) == repr({**sample, 'other': {\"'n = 1'\": {'A': 1}}})"
}

@test "set gives values the types that they would have in the file" {
    gpuprobe cache set 1 on a=010 "b='010'" c=on d=1e-5 e=1.5 f=null g= 'h=x: #y' i== j=2024-13-45 \
        'k=[1, 2]' yes=no
    in_python "repr(cache['1']['on']) == repr(dict(a=8, b='010', c=True, d='1e-5', e=1.5, f=None,
        g='', h='x: #y', i='=', j='2024-13-45', k=[1, 2], yes=False))"
}

@test "get prints YAML, JSON or flags" {
    run -0 gpuprobe cache get bench.py "'n = 1024'"
    [[ $output == $'MODE: fast\nTILE: 32' ]]
    run -0 gpuprobe cache get 'kernels/scale.py->forward' "$long_key" --json
    assert_output '"epsilon":1e-5,"label":"on","mask":"010","spare":null,"split":true,"text":"1e-5"'
    run -0 gpuprobe cache get 'kernels/scale.py->forward' "$long_key" -D
    assert_output '-Dlabel=on -Dmask=010 -Dsplit=1 '
    run -0 gpuprobe cache get 'kernels/scale.py->forward' '' -D
    [[ $output == -DBLOCK=1 ]]
    run -0 gpuprobe cache get -q --nearest bench.py n=999 -D
    [[ $output == '-DMODE=fast -DTILE=32' ]]
}

@test "a miss exits 1 and prints no result" {
    run -1 --separate-stderr gpuprobe cache get bench.py 'n = 1024'
    [[ -z $output && $stderr == *'inner quotes'*'--nearest takes sizes'* ]]
    run -1 gpuprobe cache get bench.pi k
    assert_output "did you mean 'bench.py'"
    run -1 gpuprobe cache remove bench.py k
    run -1 gpuprobe cache get --cache absent.yml f k
    [[ $(echo ./*.yml*) == ./cache.yml ]]
}

@test "list shows entries with their timings" {
    cp "$DATA/tuning/cache.yml.meta" .
    run -0 gpuprobe cache list
    assert_output 'MODE=fast TILE=32  (1.5 ms, best of 4)'
    assert_output '(the empty key)'
    gpuprobe cache list bench.py --json | jq -e '.config.TILE == 32 and .time_ms == 1.5'
}

@test "remove takes one entry, or a function" {
    gpuprobe cache remove 'kernels/scale.py->forward' ''
    in_python "len(cache['kernels/scale.py->forward']) == 2"
    gpuprobe cache remove 'kernels/scale.py->forward'
    gpuprobe cache remove bench.py "'n = 1024'"
    in_python "cache == {'kernels/nothing.py->unused': {}}"
}

@test "merge adds the others' entries, and changes nothing if one is missing" {
    gpuprobe cache set --cache a.yml bench.py "'n = 1024'" TILE=8
    gpuprobe cache set --cache b.yml g k B=2
    run -2 gpuprobe cache merge a.yml absent.yml
    cmp cache.yml "$DATA/tuning/cache.yml"
    gpuprobe cache merge a.yml b.yml
    in_python "cache == {**sample, 'bench.py': {\"'n = 1024'\": {'TILE': 8}}, 'g': {'k': {'B': 2}}}"
}

@test "an empty file is an empty cache, and the default follows XDG" {
    : >cache.yml
    gpuprobe cache set f k A=1
    in_python "cache == {'f': {'k': {'A': 1}}}"
    GPUPROBE_CACHE='' gpuprobe cache set f k A=1
    cmp cache.yml "$XDG_CACHE_HOME/gpuprobe/cache.yml"
}

@test "a damaged file or an older layout is named and never overwritten" {
    for text in "f: {'k': [" 'all_configs: {f: {}}' 'just words'; do
        echo "$text" >cache.yml
        run -2 gpuprobe cache set f k A=1
        assert_output 'cache.yml:'
        run -2 gpuprobe autotune --command 'touch ran{A}' --param A=1
        [[ $(<cache.yml) == "$text" && ! -e ran1 ]]
    done
}

@test "text that YAML cannot hold is refused" {
    run -2 gpuprobe cache set f $'\xff' A=1
    cmp cache.yml "$DATA/tuning/cache.yml"
}

@test "a cache is read as people save it" {
    sed 's/$/\r/' cache.yml | iconv -f UTF-8 -t UTF-16 >'Café 1.YML'
    printf '\xef\xbb\xbff:\n\tk: &shared {A: 1}\n\tl: {<<: *shared, B: "2"}' >tabs.yml
    run -2 gpuprobe cache merge tabs.yml
    [[ $output == *'tabs.yml:2:1: a tab indents this line'* ]]
    expand tabs.yml >spaces.yml
    gpuprobe cache merge 'Café 1.YML' spaces.yml
    in_python "cache == {**sample, 'f': {'k': {'A': 1}, 'l': {'A': 1, 'B': '2'}}}"
}

@test "forty writers at once lose nothing, through a link too" {
    ln -s cache.yml link.yml
    for i in {1..20}; do
        gpuprobe cache set f "a$i" "A=$i" &
        gpuprobe cache set f "b$i" "A=$i" --cache link.yml &
    done
    wait
    in_python "len(cache.pop('f')) == 40 and cache == sample"
}

@test "SIGKILL at any moment leaves a whole file, and the next write tidies up" {
    for i in {1..1500}; do printf 'f%d: {k: {A: %d}}\n' "$i" "$i"; done >>cache.yml
    gpuprobe cache set f1 k A=0
    cp cache.yml whole.yml
    for tenths in {1..200..4}; do
        timeout -s KILL "$(printf '0.%04d' "$tenths")" gpuprobe cache set f1 k A=0 || true
        cmp cache.yml whole.yml
    done 2>/dev/null
    gpuprobe cache set f1 k A=1
    [[ $(find . -type f | sort | xargs) == './cache.yml ./cache.yml.lock ./whole.yml' ]]
}

@test "a full disk leaves the old file" {
    run -2 bash -c "trap '' XFSZ; ulimit -f 1; gpuprobe cache set f k A=$(printf 'x%.0s' {1..2000})"
    cmp cache.yml "$DATA/tuning/cache.yml"
}

@test "a link to a cache that is yet to be made stays a link" {
    mkdir real
    ln -s real/new.yml link.yml
    gpuprobe cache set f k A=1 --cache link.yml
    [[ -L link.yml && -e real/new.yml.lock ]]
    run -0 gpuprobe cache get f k -D --cache real/new.yml
    assert_output -DA=1
}

@test "a cache that is no file is refused, and nothing is left beside it" {
    mkdir -p scratch/directory
    cd scratch
    mkfifo pipe
    for cache in directory pipe missing/; do
        run -2 gpuprobe cache set f k A=1 --cache "$cache"
        assert_output 'must be a file'
        run -2 gpuprobe cache remove f --cache "$cache"
        run -2 gpuprobe autotune --command 'touch ran{A}' --param A=1 --cache "$cache"
    done
    [[ $(find . -mindepth 1 | wc -l) == 2 ]]
}

@test "mistakes in usage are explained" {
    run -2 gpuprobe cache lsit
    assert_output "did you mean 'list'"
    run -2 gpuprobe cache set best_configs k A=1
    assert_output 'no function can be called'
    run -2 gpuprobe cache get f
    assert_output 'takes FUNCTION KEY'
    run -2 gpuprobe cache set f k A
    assert_output 'not NAME=VALUE'
    run -2 gpuprobe cache set f k A=1 A=2
    assert_output 'given twice'
}

@test "flags reach a compiler through \$(...) as they are, or through eval with --quote" {
    gpuprobe cache set f k 'S=vec2(1,2)' "T=it's"
    # shellcheck disable=SC2046
    [[ $(printf '<%s>' $(gpuprobe cache get f k -D)) == "<-DS=vec2(1,2)><-DT=it's>" ]]
    gpuprobe cache set f k 'S=unsigned int; touch owned'
    run -2 gpuprobe cache get f k -D
    assert_output 'use --quote'
    eval "set -- $(gpuprobe cache get f k -D --quote)"
    [[ $# == 1 && $1 == '-DS=unsigned int; touch owned' && ! -e owned ]]
}

@test "a read-only cache, directory or foreign .meta is named as the cause, and kept" {
    chmod 444 cache.yml
    run -2 gpuprobe cache set f k A=1
    assert_output read-only
    run -2 gpuprobe autotune --command 'touch ran{A}' --param A=1
    cmp cache.yml "$DATA/tuning/cache.yml"
    echo 'my notes' >other.yml.meta
    run -2 gpuprobe cache set f k A=1 --cache other.yml
    [[ ! -e ran1 && $(<other.yml.meta) == 'my notes' ]]

    mkdir -m 555 closed
    unprivileged=()
    [[ $EUID != 0 ]] || unprivileged=(setpriv --bounding-set=-dac_override)
    run -2 "${unprivileged[@]}" gpuprobe cache set f k A=1 --cache closed/cache.yml
    assert_output 'Permission denied'
}

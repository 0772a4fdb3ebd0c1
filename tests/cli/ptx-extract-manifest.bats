#!/usr/bin/env bats
# Each fatbin fixture gives exactly the modules that its manifest lists.
# shellcheck disable=SC2154

load helpers

FATBIN=$DATA/fatbin

extract_within_limits() {
    # AddressSanitizer reserves terabytes of address space.
    [[ -n ${SANITIZE:-} ]] || ulimit -v 2000000
    timeout 10 gpuprobe ptx-extract --prefix m "$1" out
}

# check FILE STATUS [WORDS]: WORDS are expected among the messages.
check() {
    local row module name expected=()
    run extract_within_limits "$FATBIN/$1"
    assert_status "$2"
    assert_output "${3:-}"
    row=$(grep "^$1"$'\t' "$FATBIN/manifest.tsv" | cut -f 2)
    for module in ${row#-}; do
        [[ $module =~ ^([0-9]+)\.([0-9]+)=(.*)$ ]]
        printf -v name 'm-%04d-%02d.ptx' "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
        cmp "out/$name" "$FATBIN/expected/${BASH_REMATCH[3]}.ptx"
        expected+=("$name")
    done
    [[ $(ls -A out) == "$(printf '%s\n' "${expected[@]}")" ]]
    assert_output "${#expected[@]} PTX modules written to out"
}

@test "every file of the manifest has a test here" {
    diff <(tail -n +2 "$FATBIN/manifest.tsv" | cut -f 1) \
        <(sed -n 's/^    check \([^ ]*\) .*/\1/p' "$BATS_TEST_FILENAME")
}

@test "good/none.fatbin" {
    check good/none.fatbin 0
}

@test "good/lz4.fatbin" {
    check good/lz4.fatbin 0
}

@test "good/zstd.fatbin" {
    check good/zstd.fatbin 0
}

@test "good/lz4-cuda12.fatbin" {
    check good/lz4-cuda12.fatbin 0
}

@test "good/multiarch.fatbin" {
    check good/multiarch.fatbin 0
}

@test "good/options.fatbin" {
    check good/options.fatbin 0
}

@test "good/lto.fatbin" {
    check good/lto.fatbin 0 "skipped 1 protected entry"
}

@test "good/cubin-only.fatbin" {
    check good/cubin-only.fatbin 1 "1 cubin for sm_89, no PTX"
}

@test "good/object.o" {
    check good/object.o 0
}

@test "good/rdc.o" {
    check good/rdc.o 0
}

@test "good/static.a" {
    check good/static.a 0
}

@test "good/shared.so" {
    check good/shared.so 0
}

@test "good/program.elf" {
    check good/program.elf 0
}

@test "good/wrapped.dll" {
    check good/wrapped.dll 0
}

@test "good/decoys.bin" {
    check good/decoys.bin 0
}

@test "good/empty-container.bin" {
    check good/empty-container.bin 0
}

@test "good/ident-dotdot.fatbin" {
    check good/ident-dotdot.fatbin 0
}

@test "good/same-ident.so" {
    check good/same-ident.so 0
}

@test "damaged/empty.bin" {
    check damaged/empty.bin 1 "the file is empty"
}

@test "damaged/truncated-payload.fatbin" {
    check damaged/truncated-payload.fatbin 2 "offset 0 (0x0): the container declares 584 bytes"
}

@test "damaged/truncated-header.fatbin" {
    check damaged/truncated-header.fatbin 2 "offset 0 (0x0): the file ends 10 bytes"
}

@test "damaged/good-then-magic.bin" {
    check damaged/good-then-magic.bin 2 "offset 600 (0x258): the file ends 4 bytes"
}

@test "damaged/good-then-truncated.bin" {
    check damaged/good-then-truncated.bin 2 "offset 600 (0x258): the container declares"
}

@test "damaged/entry-zero-cubin.fatbin" {
    check damaged/entry-zero-cubin.fatbin 2 "header size is 0"
}

@test "damaged/entry-zero-ptx.fatbin" {
    check damaged/entry-zero-ptx.fatbin 2 "header size is 0"
}

@test "damaged/payload-zero.fatbin" {
    check damaged/payload-zero.fatbin 2 "a size of 0"
}

@test "damaged/entry-overrun.fatbin" {
    check damaged/entry-overrun.fatbin 2 "run past its container"
}

@test "damaged/entry-wrap.fatbin" {
    check damaged/entry-wrap.fatbin 2 "run past its container"
}

@test "damaged/container-huge.fatbin" {
    check damaged/container-huge.fatbin 2 "but only 584 follow"
}

@test "damaged/usize-huge-lz4.fatbin" {
    check damaged/usize-huge-lz4.fatbin 2 "limit of 1 GiB"
}

@test "damaged/usize-huge-zstd.fatbin" {
    check damaged/usize-huge-zstd.fatbin 2 "limit of 1 GiB"
}

@test "damaged/usize-3g-zstd.fatbin" {
    check damaged/usize-3g-zstd.fatbin 2 "limit of 1 GiB"
}

@test "damaged/usize-small-lz4.fatbin" {
    check damaged/usize-small-lz4.fatbin 2 "more than the 100 bytes declared"
}

@test "damaged/csize-overrun.fatbin" {
    check damaged/csize-overrun.fatbin 2 "exceeds the payload"
}

@test "damaged/lz4-offset-zero.fatbin" {
    check damaged/lz4-offset-zero.fatbin 2 "is a NUL"
}

@test "damaged/lz4-offset-far.fatbin" {
    check damaged/lz4-offset-far.fatbin 2 "the LZ4 block is corrupt"
}

@test "damaged/zstd-corrupt.fatbin" {
    check damaged/zstd-corrupt.fatbin 2 "the zstd stream cannot be decoded"
}

@test "damaged/ident-overrun.fatbin" {
    check damaged/ident-overrun.fatbin 2 "source name lies outside"
}

@test "damaged/bad-then-good.bin" {
    check damaged/bad-then-good.bin 2 "offset 16 (0x10): the entry's header"
}

@test "damaged/ptx-flagged-protected.fatbin" {
    check damaged/ptx-flagged-protected.fatbin 1 "skipped 1 protected entry"
}

#!/usr/bin/env bats
# shellcheck disable=SC2154

load helpers
load jobs

# job LINE...: writes job.yaml for scale.spv.
job() {
    printf '%s\n' 'shader: scale.spv' "$@" >job.yaml
}

@test "a job that version 1 wrote still gives its result" {
    [[ $(values 3 "$DATA/jobs/version-1-emitted.yaml") == '[3662,1073741824]' ]]
}

@test "a job of version 1 runs at its reference values, and settings override them" {
    execute "$DATA/jobs/version-1.yaml"
    [[ $(values 1 --job "$DATA/jobs/version-1.yaml" scale.spv --set n=5 --set WG=2) == \
        '[0.75,1.75,2.75,3.75,4.75]' ]]
    run -0 execute --job "$DATA/jobs/version-1.yaml" scale.spv --set WG=8
    assert_output "break 'WG * PER <= n'"
    job 'version: 2' 'novelty: 1'
    refused "job.yaml:2:10: a job file of version '2'" job.yaml
}

@test "values come from .npy and raw files beside the job" {
    mkdir 'dossier été'
    "$PYTHON" -c 'import numpy
x = numpy.array([[1, 2], [3, 4]], ">f4")
numpy.save("dossier été/x.npy", numpy.asfortranarray(x))
(2 * x).astype("<f4").tofile("dossier été/y.bin")
numpy.save("double.npy", numpy.ones(4))'
    cat >'dossier été/JOB.YML' <<'END'
shader: ../scale.spv
groups: 4
push: {n: 4, factor: 2}
buffers: [{binding: 0, file: x.npy}, {binding: 1, expect_file: y.bin}]
END
    execute 'dossier été/JOB.YML'
    run -1 execute 'dossier été/JOB.YML' --push factor=3
    refused 'double.npy holds f64, not f32' scale.spv --buffer 0=f32:@double.npy
}

@test "a job may be saved with CRLF, a byte-order mark, UTF-16, anchors and quoted numbers" {
    printf '%s\r\n' 'shader: scale.spv' 'push: ["2", '"'0.5'"']' 'groups: "2"' 'buffers:' \
        '  - &in {binding: 0, type: f32, data: [2, "4"]}' >clean
    printf '  - {<<: *in, binding: 1, expect: [1, 2]}' >>clean
    for encoding in UTF-8 UTF-16LE UTF-16BE; do
        printf '\xef\xbb\xbf' | cat - clean | iconv -f UTF-8 -t $encoding >job.yaml
        [[ $(LC_ALL=de_DE.UTF-8 values 1 job.yaml) == '[1,2]' ]]
    done
    printf '\xef\xbb\xbf' | cat - "$DATA/jobs/scale.comp" | sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE >A.COMP
    [[ $(values 1 --job job.yaml A.COMP) == '[1,2]' ]]
    iconv -f UTF-8 -t UTF-16BE clean >unmarked.yaml
    refused 'UTF-16 with a byte-order mark' unmarked.yaml
    sed 's/^  /\t/' clean >tabs.yaml
    refused 'tabs.yaml:5:1: a tab indents this line' tabs.yaml
}

@test "a job's names and types serve a module that has lost them" {
    job 'constants: {BIAS: 1}' 'push: {n: 1, factor: 4}' \
        'buffers: [{binding: 0, data: [2]}, {binding: 1, expect: [9]}, {binding: 7, data: [-1.5]}]'
    spirv-opt --strip-debug scale.spv -o stripped.spv
    [[ $(values 1 --job job.yaml stripped.spv) == '[9]' ]]
    [[ -z $(values 7 --job job.yaml stripped.spv) ]]
}

@test "an expectation of a buffer that the module does not use fails, even if it is met" {
    job 'buffers: [{binding: 7, type: u32, data: [1], expect: [1]}]'
    run -1 execute job.yaml
    assert_output 'binding 7: not used by the shader'
    run -1 execute --on reference --job job.yaml scale.spv --junit report.xml
    grep -q 'failures="1"' report.xml
    run -1 gpuprobe interesting --on "$SWIFTSHADER" job.yaml
}

@test "a workgroup size is set by constants or in the module itself" {
    job 'workgroup: [4]' 'push: [9, 1]' 'buffers: [{binding: 0, count: 5, fill: 1}, {binding: 1, count: 5}]'
    [[ $(values 1 job.yaml) == '[1,1,1,1,0]' ]]
    cat >job.yaml <<'END'
workgroup: [2, 3]
buffers: [{binding: 0, expect: [6]}]
shader:
  glsl: |
    #version 450
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { uint count; };
    void main() { atomicAdd(count, 1); }
END
    execute job.yaml
}

@test "images go in and out as PNG" {
    cat >make.yaml <<'END'
shader: invert.spv
groups: [2, 1]
images:
  - {binding: 0, size: [2, 1], data: [[0, 10, 20, 30], [255, 128, 1, 0]]}
  - {binding: 1, size: [2, 1], expect: [[255, 245, 235, 255], [0, 127, 254, 255]]}
END
    execute make.yaml --dump 1=inverted.png --dump 1=inverted.npy
    "$PYTHON" -c 'import numpy; assert numpy.load("inverted.npy").shape == (1, 2, 4)'
    cat >back.yaml <<'END'
shader: invert.spv
groups: [2, 1]
images: [{binding: 0, file: inverted.png}, {binding: 1, expect_file: inverted.png}]
END
    run -1 execute back.yaml
    assert_output 'binding 1 (result) (1, 0).g: 128, expected 127'
}

@test "--buffer gives an image where the module has one" {
    execute invert.spv --groups 2 --dump 1=inverted.png \
        --buffer '{binding: 0, size: [2, 1], data: [0, 10, 20, 30, 255, 128, 1, 0]}' \
        --buffer '{binding: 1, size: [2, 1]}'
    [[ $(values 0 invert.spv --buffer 0=@inverted.png) == '[255,245,235,255,0,127,254,255]' ]]
    refused "unknown key 'count' in an image" invert.spv --buffer '0=u8[4]'
    refused "a buffer has a 'count' of values" scale.spv --buffer '{binding: 0, size: [2, 1]}'
    refused "did you mean 'binding'" invert.spv --buffer '{bindng: 0}'
}

@test "an image takes its size from the shape of an array, and refuses another shape" {
    "$PYTHON" -c 'import numpy
numpy.save("wide.npy", numpy.arange(256, dtype="u1").reshape(4, 16, 4))
numpy.save("flat.npy", numpy.arange(256, dtype="u1"))
numpy.save("record.npy", numpy.zeros(2, "f4,u4"))'
    execute invert.spv --buffer 0=@wide.npy --dump 0=back.npy
    "$PYTHON" -c 'import numpy; assert numpy.array_equal(*map(numpy.load, ["wide.npy", "back.npy"]))'
    execute invert.spv --buffer '{binding: 0, size: [4, 16], file: flat.npy}'
    refused 'wide.npy is 16 pixels wide, but the image is 4' invert.spv \
        --buffer '{binding: 0, size: [4, 16], file: wide.npy}'
    refused 'its dtype is a record' scale.spv --buffer 0=@record.npy
}

@test "layers, slices and single channels come back from .npy as they went" {
    local kind place shape
    while read -r kind place shape; do
        cat >image.comp <<END
#version 450
layout(binding = 0, r32f) uniform $kind picture;
void main() { imageStore(picture, $place(0), vec4(7)); }
END
        execute image.comp --buffer "{binding: 0, random: [0, 1], $shape}" --dump 0=first.npy
        execute image.comp --buffer 0=@first.npy --dump 0=second.npy
        cmp first.npy second.npy
    done <<'END'
image1D int size: [5]
image2D ivec2 size: [1, 3]
image2DArray ivec3 size: [1, 3]
image2DArray ivec3 size: [1, 3], layers: 5
image1DArray ivec2 size: [4], layers: 3
image3D ivec3 size: [2, 3, 4]
END
}

@test "texel buffers, descriptor arrays, samplers and device addresses run, and survive --emit-job" {
    for name in descriptors addresses; do
        gpuprobe execute --on "$LAVAPIPE" --job "$DATA/jobs/$name.yaml" $name.spv --emit-job job.yaml
        grep -q 'expect:' job.yaml
        gpuprobe execute --on "$LAVAPIPE" job.yaml
    done
    gpuprobe execute --on reference job.yaml
}

@test "requirements reach the device, and survive --emit-job" {
    job 'robust: yes' 'subgroup_size: max' 'requires: {extensions: [VK_NO_such_thing]}'
    run -77 execute job.yaml --emit-job out.yaml
    assert_output VK_NO_such_thing
    grep -q 'features: .robustBufferAccess' out.yaml
    grep -q 'subgroup_size: max' out.yaml
}

@test "a constant that a job gives by id and by name gets a note, and one that an option sets none" {
    job 'constants: {1: 2, BIAS: 3}'
    run -0 execute job.yaml
    assert_output 'job.yaml:2: constant 1 is given twice'
    job 'constants: {1: 2}'
    run -0 execute job.yaml --const BIAS=3
    refute_output twice
}

@test "a fault in a job is told with its line and column" {
    while IFS='|' read -r line words; do
        job "$line"
        refused "job.yaml:$words" job.yaml
    done <<'END'
buffer: []|2:1: unknown key 'buffer' in a job; did you mean 'buffers'?
command: rm|2:1: unknown key 'command'
buffers: [{binding: 0, cuont: 1}]|2:24: unknown key 'cuont' in a buffer; did you mean 'count'?
buffers: {binding: 0}|2:10: buffers are a list
buffers: [{count: 1}]|2:11: a buffer needs a 'binding'
buffers: [{binding: 0}, {binding: 0}]|2:25: binding 0 is given twice
buffers: [{binding: 0, type: u8, data: [256]}]|2:41: 256 is outside the range of u8
buffers: [{binding: 0, data: [1/3]}]|2:31: '1/3' would divide integers
buffers: [{binding: 0, count: 1, data: [1, 2]}]|2:40: these values take 8 bytes
buffers: [{binding: 0, count: 1, expect: [1, 2]}]|2:42: these values take 8 bytes
buffers: [{binding: 0, fill: 1, series: 0}]|2:41: give 'fill' or 'series', not both
buffers: [{binding: 0, random: [2, 1]}]|2:32: expected [min, max]
buffers: [{binding: 0, count: 1 << 30}]|2:11: too large
buffers: [{binding: 0, file: none.bin}]|2:30: 
buffers: [{binding: 0, data: [{address: nowhere}]}]|2:41: no entry has 'name: nowhere'
images: [{binding: 0}]| binding 0: the module has a storage buffer there, but the job gives an image
groups: [ceil_div(8, 2)]|2:10: YAML ends 'ceil_div(8' at a comma
groups: [m]|2:10: in 'm': unknown name 'm'
push: [{u32: 1}]|2:7: 4 bytes are given, but the push constants take 8
tolerance: {abs: -1}|2:18: a tolerance is finite and not negative
tune: {parameters: {A: [1]}, reference: {B: 1}}|2:42: the job has no parameter 'B'
END
}

@test "the examples pass" {
    run -0 gpuprobe execute --on "$LAVAPIPE" "$ROOT/examples/jobs"
    assert_output '3 passed'
}

@test "an image that Vulkan cannot have is refused with its line" {
    printf '%s\n' 'shader: invert.spv' 'images: [{binding: 0, size: [2, 2], mip_levels: 3}]' >job.yaml
    refused 'job.yaml:2:10: an image of this size has 1 to 2 mip levels, not 3' job.yaml
    sed -i 's/mip_levels/mip_level/' job.yaml
    refused 'job.yaml:2:10: the image has no level 3' job.yaml
}

@test "a buffer that an option replaces keeps its name" {
    job 'push: [1, 2]' 'buffers: [{binding: 0, name: x, data: [1]}, {binding: 1, same_as: x}]'
    [[ $(values 0 job.yaml --buffer 0=5) == '[10]' ]]
}

@test "push constants may be named like a type or an address" {
    printf '%s\n' '#version 450' 'layout(push_constant) uniform P { float f32; uint address; };' \
        'layout(binding = 0) buffer Out { float sum; };' 'void main() { sum = f32 + address; }' >p.comp
    [[ $(values 0 p.comp --push f32=0.5,address=3) == '[3.5]' ]]
    sed -i s/address/place/g p.comp
    [[ $(values 0 p.comp --push f32=0.5,place=3) == '[3.5]' ]]
}

@test "a define without variables or functions means what it does in the shader's language" {
    printf '%s\n' '#version 450' 'layout(binding = 0) buffer Out { ivec3 v; };' \
        'void main() { v = ivec3(A, B * 2, C); }' >d.comp
    [[ $(values 0 d.comp -D 'A=(0xffffffff >> 4)' -D 'B=(1) + 2' -D 'C=ceil_div(7, 2)') == '[-1,5,4]' ]]
}

@test "values that would be misread are pointed out" {
    echo 1,2,3,4 >x.CSV
    refused 'x.CSV would be read as bytes' scale.spv --buffer 0=@x.CSV
    execute scale.spv --buffer 0=u8:@x.CSV
    printf '%s\n' '#version 450' 'layout(binding = 0) buffer Points { vec3 p[]; };' \
        'void main() { p[0] = p[1]; }' >rows.comp
    for rows in '[[1, 2, 3], [4, 5, 6]]' '[[1, 2, 3, 0], [4, 5, 6, 0]]' '[[1, 2, 3], [0], [4, 5, 6], [0]]'; do
        printf '%s\n' 'shader: rows.comp' \
            "buffers: [{binding: 0, data: $rows, expect: [[4, 5, 6], [4, 5, 6]]}]" >job.yaml
        execute job.yaml
        [[ $(values 0 job.yaml) == '[4,5,6,0,4,5,6,0]' ]]
    done
    execute --job job.yaml rows.comp
    "$PYTHON" -c 'import numpy; numpy.save("rows.npy", numpy.ones((4, 3), "f4"))'
    refused "the rows of rows.npy have 12 bytes, but the module's are 16 apart" rows.comp --buffer 0=@rows.npy
}

@test "text and foreign formats are not read as raw values" {
    printf '1.0\n2.0\n3.0\n4.0\n' | tee x.txt x.dat x.bin >x
    printf '[1.0,2.0,3.0,4]\n' >x.json
    printf 'mass (\xc2\xb5g)\n1\n' >title.txt
    printf 'version https://git-lfs.github.com/spec/v1\nsize 123\n' >pointer.bin
    iconv -t UTF-16 x >wide.dat
    "$PYTHON" -c 'import numpy; numpy.savez("x.npz", x=numpy.arange(6, dtype="f4"))'
    cp x.npz archive.bin
    cat title.txt x >title.dat
    gzip <x >packed.bin
    for file in x x.{txt,dat,bin,json,npz} title.{txt,dat} {pointer,archive,packed}.bin wide.dat; do
        refused "$file would be read as bytes" scale.spv --buffer "0=@$file"
        job "buffers: [{binding: 1, expect_file: $file}]"
        refused "$file would be read as bytes" job.yaml
    done
    printf '\0\0\x80?1234' >raw.txt
    printf 'ABCDEFGH' >raw.dat
    printf ',%.0s' {1..64} >flat.bin
    for file in raw.txt raw.dat flat.bin; do
        execute scale.spv --buffer 0=@$file --push 1,1 --dump 0=copy
        cmp $file copy
    done
}

@test "what a job leaves out is named" {
    job 'buffers: [{binding: 0, count: 64}, {binding: 11, type: f32, count: 64}]'
    run -0 execute job.yaml
    assert_output 'job.yaml: values are made up for what the job leaves out: binding 1, the push constants'
    run -0 execute job.yaml --buffer '1=f32[64]' --push 1,1
    refute_output 'made up'
    run -0 execute scale.spv
    refute_output 'made up'
}

@test "GLSL takes -I, -O and macros with arguments, as options and in a job" {
    mkdir -p 'my headers' jobs
    echo '#define OFFSET 3u' >'my headers/offset.h'
    cat >k.comp <<'GLSL'
#version 450
#extension GL_GOOGLE_include_directive : require
#include <offset.h>
layout(binding = 0) buffer B { uint x; };
layout(push_constant) uniform P { uint n; };
uint compute() { return TIMES(x, n) + OFFSET; }
void main() { x = compute(); }
GLSL
    local source=(k.comp -I 'my headers' -D 'TIMES(a, b)=((a) * (b))')
    [[ $(values 0 "${source[@]}" -O --buffer 0=5 --push n=2) == '[13]' ]]
    for level in -O -Os; do
        gpuprobe recondition -q $level "${source[@]}" -o out.spvasm
        run ! grep OpFunctionCall out.spvasm
    done
    printf '%s\n' 'shader: ../k.comp' 'include: [../my headers]' 'optimize: true' 'sizes: {a: 7}' \
        'defines: {"TIMES(a,b)": a * b}' 'push: {n: 2}' 'buffers: [{binding: 0, data: [5]}]' >jobs/k.yaml
    [[ $(values 0 jobs/k.yaml) == '[13]' ]]
    [[ $(values 0 jobs/k.yaml -D 'TIMES(p,q)=p+q') == '[10]' ]]
    gpuprobe recondition -q jobs/k.yaml -o out.spvasm
    run ! grep OpFunctionCall out.spvasm
    gpuprobe recondition -q -O0 jobs/k.yaml -o out.spvasm
    grep -q OpFunctionCall out.spvasm
    refused 'cannot be the name of a macro' k.comp -D 'TIMES(a)b=1'
    refused 'expected true, s for size' k.comp -Ofast
}

@test "a block of mixed types takes one plain value for each scalar" {
    printf '%s\n' '#version 450' 'layout(binding = 0) uniform U { int n; vec2 v; uint k[2]; };' \
        'layout(binding = 1) buffer Y { float y[5]; };' \
        'void main() { y = float[](n, v.x, v.y, k[0], k[1]); }' >mixed.comp
    glslc mixed.comp -o mixed.spv
    [[ $(values 1 mixed.spv --buffer 0=-3,0.5,2,7,9) == '[-3,0.5,2,7,9]' ]]
    refused 'the block has several types; give its 5 scalars' mixed.spv --buffer 0=-3,0.5
}

@test "an error that follows from an extension which the compiler lacks names it" {
    printf '%s\n' '#version 450' '#extension GL_EXT_of_tomorrow : enable' 'void main() { novel(); }' >new.comp
    refused 'lacks GL_EXT_of_tomorrow, which a newer one may have' new.comp
}

#!/usr/bin/env bats

load helpers
load ../layer/layer

# Takes the build as it is, because other tests are using it.
make_goal() {
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" -o "$BUILD/gpuprobe" -o "$BUILD/libgpuprobe.a" "$@"
}

# PREFIX's program reduces a planted bug in PREFIX's own example.
assert_main_job_runs() {
    plant wrong,opcode=205
    run -0 "$1/bin/gpuprobe" reduce --no-spirv-reduce --on "$SWIFTSHADER" \
        "$1/share/doc/gpuprobe/examples/checksum.comp" -o bug.spv
    grep -q OpBitCount bug.spvasm
}

@test "install puts a working program under DESTDIR and PREFIX, and uninstall takes it all away" {
    make_goal install DESTDIR="$PWD/stage area" PREFIX=/opt/gp
    prefix="$PWD/stage area/opt/gp"
    for file in man/man1/gpuprobe-reduce.1 man/man5/gpuprobe-job.5 man/man5/gpuprobe-cache.5 \
        bash-completion/completions/gpuprobe zsh/site-functions/_gpuprobe \
        fish/vendor_completions.d/gpuprobe.fish doc/gpuprobe/docs/driver-bugs/counter-wraps.amber \
        doc/gpuprobe/CHANGELOG.md doc/gpuprobe/docs/internals/architecture.md; do
        [[ -s $prefix/share/$file ]]
    done
    for page in "$prefix"/share/doc/gpuprobe/{.,docs,docs/internals}/*.md; do
        while read -r target; do
            [[ -e ${page%/*}/$target ]]
        done < <(grep -oP '\]\(\K[^):# ]+(?=[)#])' "$page")
    done
    grep -qx prefix=/opt/gp "$prefix/lib/pkgconfig/gpuprobe.pc"
    assert_main_job_runs "$prefix"
    make_goal uninstall DESTDIR="$PWD/stage area" PREFIX=/opt/gp
    [[ -z $(find 'stage area' -type f) ]]
}

@test "programs and shared libraries build against what is installed, through pkg-config" {
    make_goal install PREFIX="$PWD/prefix"
    read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs gpuprobe)
    cat >user.c <<'C'
#include <gpuprobe/cache.h>
#include <gpuprobe/fatbin.h>
#include <gpuprobe/version.h>
#include <stdio.h>
int main(void) { return puts(gp_version()) < 0; }
C
    # Naming every public function makes the linker find all that they need.
    mapfile -t functions < <(grep -ohE '\bgp_[a-z_]+\(' prefix/include/gpuprobe/*.h | tr -d '(' |
        grep -Fxf <(nm -j --defined-only prefix/lib/libgpuprobe.a) | sed 's/^/-u/')
    ((${#functions[@]} > 5))
    cc -std=c11 -Wall -Wextra -Werror -pedantic user.c "${functions[@]}" "${flags[@]}" -o user
    cc -shared -fPIC -Wl,--no-undefined user.c "${functions[@]}" "${flags[@]}" -o user.so
    [[ "gpuprobe $(./user)" == "$(gpuprobe --version)" ]]
}

@test "the Debian package holds a program that checks another and reduces its bug" {
    make_goal deb
    dpkg-deb --field "$BUILD"/gpuprobe_*.deb Depends | grep -q libvulkan1
    dpkg-deb --extract "$BUILD"/gpuprobe_*.deb root
    [[ -s root/usr/share/man/man1/gpuprobe.1.gz ]]
    PATH=$PWD/root/usr/bin:$PATH VK_DRIVER_FILES=$LAVAPIPE \
        run -0 root/usr/share/doc/gpuprobe/examples/demo.sh demo
    assert_output "[driver-mismatch]"
    [[ -s demo/bug.md ]]
}

@test "the source archive holds the whole tree" {
    make_goal dist
    version=$(gpuprobe --version)
    tar -xzf "$BUILD/${version/ /-}.tar.gz"
    diff -r -x .git -x build -x __pycache__ -x .mypy_cache "$ROOT/src" "${version/ /-}/src"
    MAKEFLAGS='' make -n -C "${version/ /-}" BUILD=build all test-programs >/dev/null
}

in_empty_root() {
    local as_root=()
    [[ $EUID == 0 ]] || as_root=(unshare --map-root-user)
    PATH=$PATH:/usr/sbin "${as_root[@]}" chroot empty /gpuprobe "$@"
}

@test "ptx-extract, cache and the reference need nothing but the program" {
    mkdir empty
    cp "$BUILD/gpuprobe" "$DATA/fatbin/good/zstd.fatbin" "$DATA"/shaders/reduce/large_29.{yaml,spv} empty
    run -0 in_empty_root ptx-extract zstd.fatbin out
    cmp empty/out/zstd-0000-00.ptx "$DATA/fatbin/expected/a89.ptx"
    run -0 in_empty_root cache --cache cache.yml set scale 'n = 4' WG=64
    run -0 in_empty_root cache --cache cache.yml get scale 'n = 4'
    assert_output 64
    run -0 in_empty_root execute large_29.yaml
    assert_output "reference: ok"
}

@test "plain make installs nothing, and names the package that is missing" {
    mkdir copy
    cp "$ROOT"/third_party/packages.{sh,txt} copy
    sed -i '/^build .*libyaml-dev/s/yaml.h/no-such-header.h/' copy/packages.txt
    run -1 copy/packages.sh check build
    assert_output "by their Debian names: libyaml-dev"
}

@test "after installing packages, make looks for the drivers and Python afresh" {
    unset LAVAPIPE SWIFTSHADER PYTHON
    for goal in test test-sanitized bench; do
        run -0 make_goal "$goal" PACKAGES=: REMAKE='env; :'
        assert_output "PATH="
        run -1 grep -E '^(LAVAPIPE|SWIFTSHADER|PYTHON)=' <<<"$output"
    done
}

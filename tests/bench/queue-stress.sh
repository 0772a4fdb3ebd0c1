#!/bin/bash
# Eight clients and three servers, of which one is killed and restarted every quarter of a second.
# Each call has inputs of its own, so a report that reached the wrong client would be a mismatch.
# In half of the calls the test layer makes SwiftShader wrong.
#
#   CALLS   of `gpuprobe interesting`, by all clients together [2000]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=${BUILD:-$root/build}
gpuprobe=$build/gpuprobe
calls=${CALLS:-2000}
clients=8
executors=("${LAVAPIPE:?}" "${SWIFTSHADER:?}" reference)
servers=()

work=$(mktemp -d)
trap 'stop_servers; rm -rf "$work"' EXIT
cd "$work"

export VK_ADD_LAYER_PATH=$build/tests/layer VK_INSTANCE_LAYERS=VK_LAYER_GPUPROBE_test
export TEST_LAYER_FAULTS=wrong,driver=swiftshader,constant=1001

make_shader() {
    glslc -fshader-stage=compute -o "$1" - <<SHADER
#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Words { uint words[16]; };
void main() { words[gl_LocalInvocationIndex] *= $2u; }
SHADER
}

start_server() {
    "$gpuprobe" execute -q --serve queue --on "${executors[$1]}" &
    servers[$1]=$!
}

kill_server() {
    kill -KILL "${servers[$1]}"
    wait "${servers[$1]}" 2>/dev/null || true
}

stop_servers() {
    local server
    for server in "${!servers[@]}"; do
        kill_server "$server"
    done
}

# Prints a line for each call: "right", or what went wrong, which ends the client.
run_client() {
    local call expected status verdict
    for ((call = $1; call < calls; call += clients)); do
        expected=$((call / clients % 2))
        status=0
        verdict=$(timeout 90 "$gpuprobe" interesting --queue queue --timeout 30s --seed "$call" \
            "call-$call" 3 "exits-$expected.spv" 2>&1) || status=$?
        if ((status != expected)); then
            echo "call $call exited $status: ${verdict//$'\n'/ }"
            return
        fi
        echo right
    done
}

make_shader exits-0.spv 1001
make_shader exits-1.spv 1002
for server in "${!executors[@]}"; do
    start_server "$server"
done
for ((client = 0; client < clients; client++)); do
    { run_client "$client" >>verdicts; touch "ended-$client"; } &
done

kills=0
while (($(find . -maxdepth 1 -name "ended-*" | wc -l) < clients)); do
    sleep 0.25
    server=$((kills++ % ${#executors[@]}))
    kill_server "$server"
    start_server "$server"
done

# A server that is killed at the last moment may leave a file, which the others sweep.
for ((try = 0; try < 100 && $(find queue -type f | wc -l) > 0; try++)); do
    sleep 0.05
done
wrong=$(grep -cvx right verdicts || true)
left=$(find queue -type f | wc -l)
grep -vx right verdicts || true
echo "$(wc -l <verdicts) calls and $kills killed servers in $SECONDS s: $wrong wrong verdicts, $left files left"
((wrong == 0 && left == 0))

"""scaling.py GPUPROBE FILTER: the figures of scaling.sh.

A case writes an input of a given size into the current directory, and returns the arguments that
make gpuprobe read it. Linear growth gives ratios of 10, or less where the program's start counts.
"""

import json
import os
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

GPUPROBE, FILTER = sys.argv[1:]
OLD = os.environ.get("OLD")
DATA = Path(__file__).resolve().parent.parent / "data"
GROWTH = 10
ROUNDS = 5
WORST_RATIO = 25  # caches and a noisy machine stay below it, and quadratic growth gives 100

MODULE = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %array ArrayStride 4
OpMemberDecorate %block 0 Offset 0
OpDecorate %block Block
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%action = OpTypeFunction %void
%mapping = OpTypeFunction %uint %uint
%array = OpTypeRuntimeArray %uint
%block = OpTypeStruct %array
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%buffer = OpVariable %to_block StorageBuffer
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
{declarations}
%main = OpFunction %void None %action
%entry = OpLabel
{variables}
%word = OpAccessChain %to_word %buffer %zero %zero
%loaded = OpLoad %uint %word
%x0 = OpBitwiseOr %uint %loaded %one
OpBranch %b0
%b0 = OpLabel
{body}
OpStore %word %x{count}
OpReturn
OpFunctionEnd
{functions}
"""


class Shape(NamedTuple):
    """What a module repeats. Step i makes %x{j} from %x{i}, where j is i + 1."""

    body: str
    declarations: str = ""
    variables: str = ""
    functions: str = ""


STRAIGHT = Shape("""%q{i} = OpUDiv %uint %x{i} %x0
%x{j} = OpIAdd %uint %q{i} %x{i}
""")
BRANCHES = Shape("""%c{i} = OpULessThan %bool %zero %x{i}
OpSelectionMerge %b{j} None
OpBranchConditional %c{i} %then{i} %b{j}
%then{i} = OpLabel
%q{i} = OpUDiv %uint %x{i} %x0
OpBranch %b{j}
%b{j} = OpLabel
%x{j} = OpPhi %uint %x{i} %b{i} %q{i} %then{i}
""")
LOOPS = Shape("""OpBranch %loop{i}
%loop{i} = OpLabel
%n{i} = OpPhi %uint %zero %b{i} %x{j} %latch{i}
OpLoopMerge %b{j} %latch{i} None
OpBranch %latch{i}
%latch{i} = OpLabel
%x{j} = OpIAdd %uint %n{i} %x{i}
%c{i} = OpULessThan %bool %x{j} %x0
OpBranchConditional %c{i} %loop{i} %b{j}
%b{j} = OpLabel
""")
FUNCTIONS = Shape("%x{j} = OpFunctionCall %uint %f{i} %x{i}\n", functions="""
%f{i} = OpFunction %uint None %mapping
%p{i} = OpFunctionParameter %uint
%l{i} = OpLabel
%q{i} = OpUDiv %uint %p{i} %p{i}
OpReturnValue %q{i}
OpFunctionEnd""")
TYPES = Shape("""%s{i} = OpCompositeConstruct %t{i} %x{i} %k{i}
%x{j} = OpCompositeExtract %uint %s{i} 0
""", declarations="""%k{i} = OpConstant %uint {j}
%t{i} = OpTypeStruct %uint %uint
%a{i} = OpTypeArray %uint %k{i}
""")
VARIABLES = Shape("""OpStore %v{i} %x{i}
%x{j} = OpLoad %uint %v{i}
""", declarations="""%t{i} = OpTypePointer Function %uint
""", variables="""%v{i} = OpVariable %t{i} Function
""")


def write_module(shape: Shape, count: int) -> None:
    parts = {name: "".join(part.format(i=i, j=i + 1) for i in range(count))
             for name, part in shape._asdict().items()}
    subprocess.run(["spirv-as", "--target-env", "vulkan1.1", "-", "-o", "module.spv"],
                   input=MODULE.format(count=count, **parts), text=True, check=True)


def module_case(shape: Shape, command: str) -> Callable[[int], str]:
    def case(count: int) -> str:
        write_module(shape, count)
        return f"{command} module.spv"
    return case


def job_case(buffers: list[str]) -> str:
    write_module(STRAIGHT, 1)
    Path("job.yaml").write_text("shader: module.spv\nbuffers:\n" + "".join(
        f"  - {{binding: {i}, type: u32, {buffer}}}\n" for i, buffer in enumerate(buffers)))
    return "execute --on reference job.yaml --emit-job copy.yaml"


def long_lists(count: int) -> str:
    rest = ", ".join(map(str, range(1, count)))
    return job_case([f"data: [1, {rest}], expect: [2, {rest}]"])


def many_buffers(count: int) -> str:
    return job_case([f"data: {list(range(64))}"] * count)


def npy(count: int) -> str:
    header = f"{{'descr': '<u4', 'fortran_order': False, 'shape': ({count},)}}".ljust(117) + "\n"
    Path("in.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) +
                               header.encode() + b"\1\2\3\4" * count)
    write_module(STRAIGHT, 1)
    return "execute --on reference module.spv --buffer 0=@in.npy --dump 0=out.npy"


def many_files(count: int) -> str:
    write_module(STRAIGHT, 1)
    os.mkdir("jobs")
    for i in range(count):
        Path(f"jobs/{i}.yaml").write_text("shader: ../module.spv\n")
    return "execute --on reference -j1 jobs --junit report.xml"


def amber_case(command: str) -> Callable[[int], str]:
    def case(count: int) -> str:
        module = MODULE.format(count=0, **Shape("")._asdict())
        Path("script.amber").write_text(
            f"#!amber\nSHADER compute s SPIRV-ASM TARGET_ENV spv1.3\n{module}END\n"
            "BUFFER b DATA_TYPE uint32 DATA 0 1 2 END\n"
            "PIPELINE compute p\nATTACH s\n"
            "BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\n"
            "RUN p 1 1 1\n" + f"{command}\n" * count)
        return "execute --on reference script.amber"
    return case


def write_cache(name: str, keys: range) -> None:
    Path(name).write_text("f:\n" + "".join(
        f"  '''n = {n}''':\n    TILE: {n}\n    MODE: fast\n" for n in keys))
    meta = json.loads((DATA / "tuning/cache.yml.meta").read_text())
    meta["entries"] = [meta["entries"][0] | {
        "function": "f", "key": f"'n = {n}'", "config": f"TILE={n} MODE=fast"} for n in keys]
    Path(f"{name}.meta").write_text(json.dumps(meta))


def cache_case(action: str) -> Callable[[int], str]:
    def case(count: int) -> str:
        write_cache("cache.yml", range(count))
        write_cache("other.yml", range(count // 2, count + count // 2))
        return f"cache --cache cache.yml {action}"
    return case


def journal(count: int) -> str:
    """One real trial, copied for every other configuration."""
    command = (f"autotune --cache cache.yml --command 'true {{A}} {{B}}' -p A=1..{count // 100} "
               "-p B=1..100 --finalists 0 --budget 1")
    subprocess.run([OLD or GPUPROBE, *shlex.split(command)], check=True, capture_output=True)
    path, = Path("cache.yml.journal").iterdir()
    header, *records, end = map(json.loads, path.read_text().splitlines())
    trial = [record for record in records if record.get("status") == "ok"][-1]
    trials = [trial | {"config": {"A": str(i // 100 + 1), "B": str(i % 100 + 1)}, "cost": i + 1}
              for i in range(count)]
    path.write_text("".join(json.dumps(line) + "\n" for line in [header, *trials, end]))
    return f"{command} --resume --csv trials.csv --report trials.html"


def replay_case(options: str) -> Callable[[int], str]:
    def case(count: int) -> str:
        Path("space.csv").write_text("a,b,c,time_ms\n" + "".join(
            f"{i % 10},{i // 10 % 10},{i // 100},{1 + i * 7919 % 1009}\n" for i in range(count)))
        return f"autotune --replay space.csv {options}"
    return case


def space(count: int) -> str:
    """The constraint allows so few that all combinations are looked at."""
    return (f"autotune --cache cache.yml --command 'true {{A}} {{B}}' -p A=1..{count // 1000} "
            "-p B=1..1000 --constraint 'A + B == 3' --repeats 1 --finalists 0")


def fatbins(count: int) -> str:
    Path("library.so").write_bytes((DATA / "fatbin/good/lz4.fatbin").read_bytes() * count)
    return "ptx-extract --stdout library.so"


class Case(NamedTuple):
    name: str
    size: int  # the smaller of the two
    write: Callable[[int], str]
    must_be_linear: bool = True


SHAPES = [
    ("statements", 10000, STRAIGHT),
    ("branches", 2500, BRANCHES),
    ("loops", 2500, LOOPS),
    ("functions", 3000, FUNCTIONS),
    ("types and constants", 4000, TYPES),
    ("variables", 5000, VARIABLES),
]
VALIDATED = "execute --on reference"
CASES = [
    *(Case(f"reference: {name}", size, module_case(shape, f"{VALIDATED} --no-validate"))
      for name, size, shape in SHAPES),
    *(Case(f"recondition: {name}", size, module_case(shape, "recondition --no-validate -o out.spv"))
      for name, size, shape in SHAPES),
    Case("validated: statements", 10000, module_case(STRAIGHT, VALIDATED)),
    Case("validated: branches", 1000, module_case(BRANCHES, VALIDATED), must_be_linear=False),
    Case("job: values", 50000, long_lists),
    Case("job: buffers", 400, many_buffers),
    Case("job: values in .npy", 1000000, npy),
    Case("job: files", 500, many_files),
    Case("AmberScript: runs", 20000, amber_case("RUN p 1 1 1")),
    Case("AmberScript: expectations", 20000, amber_case("EXPECT b IDX 0 EQ 1 1 2")),
    Case("cache get: entries", 2000, cache_case("get f \"'n = 7'\"")),
    Case("cache set: entries", 2000, cache_case("set f \"'n = 7'\" TILE=1")),
    Case("cache merge: entries", 2000, cache_case("merge other.yml")),
    Case("autotune: journalled trials", 5000, journal),
    Case("autotune: recorded rows", 30000, replay_case("")),
    Case("autotune: trials", 10000, replay_case("--strategy exhaustive")),
    Case("autotune: combinations", 1000000, space),
    Case("ptx-extract: fatbins", 10000, fatbins),
]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def run_once(program: str, arguments: str) -> Cost:
    """Through GNU time, since a child of Python's would count Python's memory as its own."""
    command = ["time", "--format=%M", "--output=peak", program, "-q", *shlex.split(arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"scaling: {program} {arguments} failed")
    return Cost(usage.ru_utime + usage.ru_stime, int(Path("peak").read_text()) / 1024)


def measure(case: Callable[[int], str], size: int, programs: list[str]) -> list[Cost]:
    """Each program's best of several runs. They take turns, on fresh copies of the input."""
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        os.mkdir("input")
        os.chdir("input")
        arguments = case(size)
        costs = []
        for turn, program in enumerate(programs * ROUNDS):
            os.chdir(shutil.copytree(f"{work}/input", f"{work}/{turn}"))
            costs.append(run_once(program, arguments))
        os.chdir("/")
    return [min(costs[i::len(programs)]) for i in range(len(programs))]


def show_ratios(cost: Cost, base: Cost) -> str:
    return f"{cost.seconds / base.seconds:7.2f}{cost.mebibytes / base.mebibytes:7.2f}"


def main() -> int:
    print(f"{'':34}{'size':>10}{'ms':>8}{'MiB':>7}   time and memory over a tenth of that size"
          + (", and over OLD" if OLD else ""))
    all_linear = True
    for case in CASES:
        if FILTER not in case.name:
            continue
        size = case.size * GROWTH
        small, = measure(case.write, case.size, [GPUPROBE])
        large, *old = measure(case.write, size, [GPUPROBE, OLD] if OLD else [GPUPROBE])
        growth = max(large.seconds / small.seconds, large.mebibytes / small.mebibytes)
        is_too_steep = case.must_be_linear and growth > WORST_RATIO
        all_linear &= not is_too_steep
        ratios = "".join(show_ratios(large, base) for base in [small, *old])
        print(f"{case.name:34}{size:10}{large.seconds * 1000:8.0f}{large.mebibytes:7.0f}{ratios}"
              f"{'  not linear' if is_too_steep else ''}", flush=True)
    return 0 if all_linear else 1


sys.exit(main())

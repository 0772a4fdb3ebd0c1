#!/usr/bin/env python3
"""Write what the layer takes from vk.xml: its tables of functions, the usual
hooks, and the code that logs and replays each command of a command buffer.

usage: generate_commands.py VK_XML header|source > FILE
"""

import re
import sys
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from typing import Iterator

Element = ElementTree.Element

# The registry says that these set state, but doing them again would show.
NOT_REPEATABLE = re.compile("Label|Marker|Checkpoint|Performance|PerTile")
# The registry does not say what the first two point to. The last is read as
# it stands when the command is recorded, and may be freed afterwards.
NOT_COPIABLE = re.compile(
    "VkClusterAccelerationStructureOpInputNV|StdVideo.*\\*|stateCommandBuffer")
SUBMISSIONS = ["VkSubmitInfo", "VkSubmitInfo2"]
HALF_TRANSFER = ("drop_half_transfer(&it->srcQueueFamilyIndex, "
                 "&it->dstQueueFamilyIndex);")
# What is done to the copy of a structure first.
EDITS = {"VkWriteDescriptorSet": "forget_ignored_pointers(it);",
         "VkImageMemoryBarrier": HALF_TRANSFER,
         "VkImageMemoryBarrier2": HALF_TRANSFER}


def for_vulkan(elements: list[Element], key: str = "api") -> list[Element]:
    """Drop what belongs to Vulkan SC alone, is disabled or needs a platform."""
    return [element for element in elements
            if "vulkan" in element.get(key, "vulkan").split(",")
            and element.get("platform") is None]


class Field:
    """A member of a structure, or a parameter."""

    def __init__(self, element: Element) -> None:
        for comment in element.findall("comment"):
            element.remove(comment)
        self.declaration = " ".join("".join(element.itertext()).split())
        self.type = element.findtext("type", "")
        self.name = element.findtext("name", "")
        self.stars = self.declaration.count("*")
        self.is_array = "[" in self.declaration
        self.length = element.get("altlen", element.get("len", ""))
        self.stride = element.get("stride")
        self.values = element.get("values")


@dataclass
class Command:
    names: list[str]  # its own, then its aliases
    result: str
    parameters: list[Field]
    element: Element

    @property
    def short(self) -> str:
        """The same whether or not it has been promoted to the core."""
        return self.names[0].removeprefix("vk").removesuffix("KHR")

    @property
    def destroys(self) -> bool:
        return (len(self.parameters) == 3 and self.result == "void"
                and self.parameters[2].type == "VkAllocationCallbacks")

    @property
    def sets_state(self) -> bool:
        return (self.element.get("tasks") == "state"
                and self.element.get("renderpass") != "inside"
                and not NOT_REPEATABLE.search(self.short))


class Registry:
    def __init__(self, path: str) -> None:
        self.root = ElementTree.parse(path).getroot()
        providers = for_vulkan(self.root.findall("feature")) + for_vulkan(
            self.root.findall("extensions/extension"), "supported")
        self.provided = {
            item.get("name") for provider in providers
            for block in for_vulkan(provider.findall("require"))
            for item in block}
        structs = for_vulkan(
            self.root.findall("types/type[@category='struct']"))
        self.aliases = {struct.attrib["name"]: struct.attrib["alias"]
                        for struct in structs if struct.get("alias")}
        self.structs = {
            struct.attrib["name"]:
            [Field(member) for member in for_vulkan(struct.findall("member"))]
            for struct in structs if not struct.get("alias")}
        self.extends = {
            struct.attrib["name"]: struct.get("structextends", "").split(",")
            for struct in structs if struct.attrib["name"] in self.provided}
        self.commands = list(self.read_commands())
        self.recorded = [command for command in self.commands
                         if command.short.startswith("Cmd")]

    def read_commands(self) -> Iterator[Command]:
        elements = for_vulkan(self.root.findall("commands/command"))
        for element in elements:
            name = element.findtext("proto/name")
            if name and name in self.provided:
                aliases = [other.attrib["name"] for other in elements
                           if other.get("alias") == name]
                yield Command(
                    [name, *aliases], element.findtext("proto/type", ""),
                    [Field(p) for p in for_vulkan(element.findall("param"))],
                    element)

    def level(self, name: str) -> list[Command]:
        handles = {"instance": ["VkInstance", "VkPhysicalDevice"],
                   "device": ["VkDevice", "VkQueue", "VkCommandBuffer"]}[name]
        return [command for command in self.commands
                if command.parameters[0].type in handles]


class Copiers:
    """Functions that give a shallow copy its own of all that it points to."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.bodies: dict[str, list[str]] = {}
        self.links: list[str] = []  # structures that may be in a chain

    def of_struct(self, name: str) -> list[str]:
        if name not in self.bodies:
            self.bodies[name] = []
            body = self.of_fields(self.registry.structs[name])
            if name in EDITS:
                body.insert(0, EDITS[name])
            self.bodies[name] = body
            for other, bases in self.registry.extends.items():
                if name in bases and other not in self.links:
                    self.links.append(other)
                    self.of_struct(other)
        return self.bodies[name]

    def of_fields(self, fields: list[Field]) -> list[str]:
        return [line for field in fields for line in self.of_field(field)]

    def of_field(self, field: Field) -> list[str]:
        place = f"it->{field.name}"
        kind = self.registry.aliases.get(field.type, field.type)
        is_deep = kind in self.registry.structs and self.of_struct(kind)
        if field.name == "pNext":
            return [f"{place} = copy_chain(copier, {place});"]
        if field.name == "pCheckpointMarker":  # only its value counts
            return []
        if (field.stars > 1 or (kind == "void" and not field.length)
                or (field.stars and "const" not in field.declaration)
                or NOT_COPIABLE.search(field.declaration)):
            return ["copier->failed = true;"]
        if kind == "VkPipelineLayout" and not field.stars:
            return [f"hold_pipeline_layout(copier, {place});"]
        if not field.stars:
            return [f"deepen_{kind}(copier, &{place});"] if is_deep else []
        if kind == "char":
            return [f"{place} = copy_text(copier, {place});"]
        count = re.sub(r"[a-z]\w*", r"it->\g<0>", field.length) or "1"
        size = "1" if kind == "void" else f"sizeof({kind})"
        stride = f"it->{field.stride}" if field.stride else size
        lines = [f"{place} = copy_array(copier, {place}, (size_t)({count}), "
                 f"{stride}, {size});"]
        if is_deep:
            lines += [f"for (size_t i = 0; {place} && i < {count}; i++)",
                      f"    deepen_{kind}(copier, ({kind} *)&{place}[i]);"]
        return lines

    def definitions(self) -> Iterator[str]:
        heads = {
            name: f"{'' if name in SUBMISSIONS else 'static '}"
                  f"void deepen_{name}(deep_copier *copier, {name} *it)"
            for name, body in self.bodies.items() if body}
        yield from (f"{head};" for head in heads.values())
        for name, head in heads.items():
            yield function(head, self.bodies[name])
        cases = [f"case {self.registry.structs[name][0].values}: "
                 f"deepen_{name}(copier, link); break;" for name in self.links]
        yield function(
            "void deepen_link(deep_copier *copier, void *link)",
            ["switch (((VkBaseInStructure *)link)->sType) {", *cases,
             "default: copier->failed = true;", "}"])


def function(head: str, body: list[str]) -> str:
    return "\n".join([f"\n{head}\n{{", *(f"    {line}" for line in body), "}"])


def log_head(command: Command) -> str:
    rest = "".join(f", {p.declaration}" for p in command.parameters[1:])
    return f"void log_{command.short}(command_log *log{rest})"


def header(registry: Registry) -> Iterator[str]:
    for level in ["instance", "device"]:
        commands = registry.level(level)
        yield "\ntypedef enum {"
        yield from (f"    FUNCTION_{c.short}," for c in commands)
        yield f"    {level.upper()}_FUNCTION_COUNT\n}} {level}_function;"
        yield "\ntypedef union {\n    struct {"
        yield from (f"        PFN_{c.names[0]} {c.short};" for c in commands)
        yield "    };"
        yield f"    PFN_vkVoidFunction all[{len(commands)}];"
        yield f"}} {level}_functions;"
    yield from (f"__typeof__(*(PFN_{c.names[0]})0) hook_{c.short} "
                '__attribute__((visibility("hidden")));'
                for c in registry.level("device"))
    for command in registry.recorded:
        yield "\ntypedef struct {\n    logged_command header;"
        for field in command.parameters[1:]:
            text = field.declaration
            yield f"    {text if field.stars else text.removeprefix('const ')};"
        yield f"}} logged_{command.short};"
        yield f"{log_head(command)};"


def hook(command: Command, device: str, body: list[str]) -> str:
    """Passes the call on to `device` after the body."""
    declarations = ", ".join(p.declaration for p in command.parameters)
    names = ", ".join(p.name for p in command.parameters)
    return function(
        f"{command.result} hook_{command.short}({declarations})",
        [*body, f"{'' if command.result == 'void' else 'return '}"
                f"{device}->vk.{command.short}({names});"])


def hooks(registry: Registry) -> Iterator[str]:
    commands = registry.level("device")
    yield from (f"#pragma weak hook_{c.short}" for c in commands)
    for command in filter(lambda c: c.destroys, commands):
        device, gone, _ = command.parameters
        kind = registry.root.findall(f"types/type[name='{gone.type}']")[0]
        yield hook(command, "owner", [
            f"layer_device *owner = device_of({device.name});",
            f"device_forget(owner, {kind.get('objtypeenum')}, "
            f"HANDLE({gone.name}));"])
    yield "\nconst PFN_vkVoidFunction device_hooks[] = {"
    yield from (f"    (PFN_vkVoidFunction)hook_{c.short}," for c in commands)
    yield "};"


def command_source(command: Command, copiers: Copiers) -> Iterator[str]:
    name, rest = command.short, command.parameters[1:]
    deepening = copiers.of_fields(rest)
    yield function(log_head(command), [
        f"logged_{name} *it = log_append(log, FUNCTION_{name}, sizeof *it);",
        "if (!it)", "    return;",
        *(f"memcpy(it->{p.name}, {p.name}, sizeof it->{p.name});"
          if p.is_array else f"it->{p.name} = {p.name};" for p in rest),
        *(["deep_copier *copier = &log->copier;"] if deepening else []),
        *deepening])
    handle = command.parameters[0].name
    names = "".join(f", {p.name}" for p in rest)
    yield hook(command, "log->copier.device", [
        f"command_log *log = log_of({handle});", f"log_{name}(log{names});"])
    stored = "".join(f", ((const logged_{name} *)it)->{p.name}" for p in rest)
    yield function(
        f"static void replay_{name}(const device_functions *vk, "
        "VkCommandBuffer target, const logged_command *it)",
        ["(void)it;", f"vk->{name}(target{stored});"])


def table(row_type: str, name: str, rows: list[str]) -> Iterator[str]:
    yield f"\nconst {row_type} {name}s[] = {{"
    yield from (f"    {{{row}}}," for row in rows)
    yield f"}};\nconst size_t {name}_count = {len(rows)};"


def source(registry: Registry) -> Iterator[str]:
    copiers = Copiers(registry)
    commands = [text for command in registry.recorded
                for text in command_source(command, copiers)]
    for name in SUBMISSIONS:
        copiers.of_struct(name)
    yield '#include <string.h>\n\n#include "layer/inside/recording.h"\n'
    yield from hooks(registry)
    yield from copiers.definitions()
    yield from commands
    yield "\nconst command_kind command_kinds[DEVICE_FUNCTION_COUNT] = {"
    for c in registry.recorded:
        yield (f"    [FUNCTION_{c.short}] = "
               f"{{replay_{c.short}, {int(c.sets_state)}}},")
    yield "};"
    for level in ["instance", "device"]:
        yield from table("function_name", f"{level}_function_name", sorted(
            f'"{name}", FUNCTION_{c.short}, {int(name != c.names[0])}'
            for c in registry.level(level) for name in c.names))
    yield from table("format_plane", "format_plane", [
        f"{item.attrib['name']}, {plane.attrib['index']}, "
        f"{{{plane.attrib['widthDivisor']}, {plane.attrib['heightDivisor']}}}"
        for item in registry.root.findall("formats/format")
        for plane in item.findall("plane")
        if item.attrib["name"] in registry.provided])
    yield function("size_t structure_size(VkStructureType type)", [
        "switch (type) {",
        *(f"case {fields[0].values}: return sizeof({name});"
          for name, fields in registry.structs.items()
          if fields[0].values and name in registry.provided),
        "default: return 0;", "}"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print("/* Written by src/layer/generate_commands.py. */")
    part = {"header": header, "source": source}[sys.argv[2]]
    print(*part(Registry(sys.argv[1])), sep="\n")

"""Writes and reads OProfile's files, sharing nothing with the product.

usage: oprofile_files.py abi LAYOUT
       oprofile_files.py write LAYOUT SESSION < lines
       oprofile_files.py dump LAYOUT FILE

A line for `write` is a path, then FIELD=VALUE and KEY:COUNT words, quoted as
in a shell. A key may be CALLER>CALLEE. `dump` prints the same words, and finds
the keys through the hash chains.
"""
import os
import shlex
import struct
import sys

# After the magic and the six words from the version to is_kernel.
LAYOUTS = {
    "x86_64-13": "<4xdQI4xQQ",
    "ppc64-13": ">4xdQI4xQQ",
    "i386-13": "<dQIQQ",
    "x86_64-12": "<4xdQIIQQQ8x",
    "ppc64-12": ">4xdQIIQQQ8x",
    "i386-12": "<dQIIQQQ4x",
    "x86_64-11": "<4xdQIIQQQ8x",
    "ppc64-11": ">4xdQIIQQQ8x",
    "ppc32-11": ">4xdIII4xQQQ8x",
    "arm-11": "<4xdIII4xQQQ8x",
    "i386-11": "<dIIIQQQ4x",
}
CELL = ["spu_profile", "embedded_offset"]


class Layout:
    def __init__(self, name):
        self.order = LAYOUTS[name][0]
        self.format = self.order + "4s6I" + LAYOUTS[name][1:]
        self.version = int(name[-2:], 16)
        self.fields = (
            "magic version cpu_type ctr_event ctr_um ctr_count is_kernel "
            "cpu_speed mtime cg_to_is_kernel".split()
            + (CELL if self.version < 0x13 else [])
            + ["anon_start", "cg_to_anon_start"]
        )
        self.size = struct.calcsize(self.format)

    def header(self, **values):
        values = {"magic": b"DAE\n", "version": self.version, **values}
        return struct.pack(self.format, *(values.get(f, 0) for f in self.fields))

    def offset(self, field):
        """Found by reading a header in which each byte is its own position."""
        values = struct.unpack(self.format, bytes(range(self.size)))
        value = values[self.fields.index(field)]
        if isinstance(value, float):
            value = struct.pack("d", value)
        elif isinstance(value, int):
            value = value.to_bytes(8, "big").lstrip(b"\0")
        return min(value)


def bucket(key, capacity):
    folded = (key >> 32) ^ (key & 0xFFFFFFFF)
    return (folded ^ (folded >> 8)) % capacity


def abi(layout):
    print("sizeof_odb_descr_t 32\nsizeof_odb_node_t 16")
    print("sizeof_struct_opd_header", layout.size)
    print("offsetof_node_key 0\noffsetof_node_value 8\noffsetof_node_next 12")
    print("offsetof_descr_size 0\noffsetof_descr_current_size 4")
    for field in layout.fields:
        if field not in CELL:
            print(f"offsetof_header_{field}", layout.offset(field))
    print("little_endian", int(layout.order == "<"))


def encode(layout, words):
    values, nodes = {"embedded_offset": 2**64 - 1}, [(0, 0)]
    for word in words:
        if "=" in word:
            field, value = word.split("=")
            values[field] = float(value) if "." in value else int(value, 0)
        else:
            key, count = word.split(":")
            caller, _, callee = key.rpartition(">")
            nodes.append((int(caller or "0", 0) << 32 | int(callee, 0), int(count)))
    capacity = max(128, 1 << len(nodes).bit_length())
    heads, table = [0] * capacity, b""
    for index, (key, count) in enumerate(nodes):
        table += struct.pack(layout.order + "QII", key, count, heads[bucket(key, capacity)])
        heads[bucket(key, capacity)] = index
    return (
        layout.header(**values)
        + struct.pack(layout.order + "II24x", capacity, len(nodes))
        + table.ljust(16 * capacity, b"\0")
        + struct.pack(f"{layout.order}{capacity}I", *heads)
    )


def write(layout, session):
    for line in sys.stdin:
        name, *words = shlex.split(line)
        path = os.path.join(session, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as out:
            out.write(encode(layout, words))


def dump(layout, path):
    with open(path, "rb") as source:
        data = source.read()
    for field, value in zip(layout.fields, struct.unpack_from(layout.format, data)):
        print(f"{field}={value}")
    capacity, used = struct.unpack_from(layout.order + "II", data, layout.size)
    nodes = layout.size + 32
    assert len(data) == nodes + 20 * capacity
    found = []
    heads = struct.unpack_from(f"{layout.order}{capacity}I", data, nodes + 16 * capacity)
    for slot, index in enumerate(heads):
        while index:
            assert index < used and len(found) < used
            key, count, index = struct.unpack_from(layout.order + "QII", data, nodes + 16 * index)
            assert bucket(key, capacity) == slot
            found.append((key, count))
    assert len(found) == used - 1
    for key, count in sorted(found):
        print(f"{key:#x}:{count}")


{"abi": abi, "write": write, "dump": dump}[sys.argv[1]](Layout(sys.argv[2]), *sys.argv[3:])

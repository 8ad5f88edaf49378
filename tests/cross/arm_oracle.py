"""usage: arm_oracle.py exidx|frames ARM_RULES FILE

Compare the unwinder's rules for a 32-bit ARM file with what binutils reads:
each entry of .ARM.exidx with `readelf -u`, or each instruction with the
compiler's .debug_frame, which the unwinder never sees. Prints "ALL RIGHT WRONG",
and the wrong ones on stderr.
"""
import bisect
import re
import subprocess
import sys

mode, tool, path = sys.argv[1:]


def run(*command, text=None):
    return subprocess.run(command, input=text, text=True, check=True,
                          stdout=subprocess.PIPE).stdout


def exidx_rule(entry):
    base, sp, slots = "r13", 0, {}
    for step in re.findall(r"^  0x\w\w(?: 0x\w\w)* +(.*)", entry, re.M):
        if match := re.match(r"vsp = vsp ([-+]) (\d+)", step):
            sp += int(match[1] + match[2])
        elif match := re.match(r"vsp = (r\d+)", step):
            base, sp = match[1], 0
        elif match := re.match(r"pop \{D(\d+)(?:-D(\d+))?\}", step):
            sp += 8 * (int(match[2] or match[1]) - int(match[1]) + 1)
        elif step.startswith("pop {r"):
            for name in re.findall(r"r\d+", step):
                slots[name] = sp
                sp += 4
        elif step != "finish":
            sys.exit("unknown step: " + step)
    if "r14" not in slots or "r13" in slots:
        return {"-"}
    return {f"{base}{sp:+}"} | {f"{name}@{at - sp}" for name, at in slots.items()}


def exidx_cases():
    for entry in re.split(r"\n(?=0x)", run("readelf", "-u", path))[1:]:
        # readelf decodes these only if it finds the routine's name.
        if "Personality routine" not in entry or "\n  0x" in entry:
            expected = exidx_rule(entry)
            yield ("exidx " + re.match(r"0x(\w+)", entry)[1],
                   lambda got, expected=expected: set(got) == expected)


def frame_rows():
    """Sorted (start, end of the function, {column: text})."""
    rows = []
    for fde in run("readelf", "-wF", path).split("\n\n"):
        match = re.search(r" FDE .*pc=(\w+)\.\.(\w+)\n?(.*)", fde, re.S)
        if not match or not int(match[1], 16):
            continue
        table = match[3] or f"LOC CFA\n{match[1]} r13+0"
        names, *lines = [line.split() for line in table.splitlines()]
        rows += [(int(line[0], 16), int(match[2], 16), dict(zip(names, line)))
                 for line in lines]
    return sorted(rows, key=lambda row: row[0])


def agrees(got, row):
    """True, False, or None if there is nothing to compare."""
    if got[0].split("+")[0] != row["CFA"].split("+")[0]:
        return None
    saved = dict(word.replace("r14", "ra").split("@") for word in got[1:])
    if "ra" not in saved and row.get("ra", "u") != "u":
        return None  # saved, and also still in its register
    return got[0] == row["CFA"] and all(
        row.get(name) == "c" + saved[name]
        for name in ("r7", "r11", "ra") if name in saved)


def frame_cases():
    rows = frame_rows()
    starts = [row[0] for row in rows]
    listing = run("arm-linux-gnueabihf-objdump", "-d", path)
    was_releasing = False
    for address, code, name, first in re.findall(
            r"^ +(\w+):\t(\w+(?: \w+)?) +\t([a-z]\S*)\t?(\w*)", listing, re.M):
        address = int(address, 16)
        start, end, row = rows[bisect.bisect(starts, address) - 1]
        # GCC describes a large frame's release in two steps as if it were one.
        releasing = name.startswith("add") and first in ("sp", "r7")
        halfway, was_releasing = releasing and was_releasing, releasing
        if not start <= address < end or name.startswith("nop") or halfway:
            continue
        yield f"pc {address:x}", lambda got, row=row: agrees(got, row)
        if name in ("bl", "blx"):
            after = address + len(code.replace(" ", "")) // 2
            yield (f"{'arm' if len(code) == 8 else 'thumb'} {after:x}",
                   lambda got, row=row: agrees(got, row))


cases = list(exidx_cases() if mode == "exidx" else frame_cases())
answers = run(tool, path, text="\n".join(case[0] for case in cases)).splitlines()
verdicts = [judge(answer.split()) for (_, judge), answer in zip(cases, answers)]
for (question, _), answer, verdict in zip(cases, answers, verdicts):
    if verdict is False:
        print(question, answer, file=sys.stderr)
print(len(cases), verdicts.count(True), verdicts.count(False))

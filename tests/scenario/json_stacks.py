"""json_stacks.py FILE: print a JSON export as folded stacks."""
import collections
import json
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    profile = json.load(file)


def frames(index):
    location = profile["locations"][index]
    symbol = profile["symbols"][location["symbol"]]
    image = profile["images"][symbol["image"]]
    unnamed = "[%s]" % image["path"].split("/")[-1].strip("[]")
    names = [symbol["name"] or unnamed]
    names += [inlined["name"] for inlined in location.get("inlined", [])]
    return [name + "_[k]" * image["kernel"] for name in names]


stacks = collections.Counter()
for sample in profile["samples"]:
    frame, stack = sample, frames(sample["location"])
    while "caller" in frame:
        frame = profile["calls"][frame["caller"]]
        stack = frames(frame["location"]) + stack
    app = profile["images"][profile["contexts"][sample["context"]]["app"]]
    root = [app["name"]] + ["[truncated]"] * frame.get("truncated", False)
    stacks[";".join(root + stack)] += sample["count"]
for stack, count in stacks.items():
    print(stack, count)

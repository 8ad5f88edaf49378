"""Prints what an opreport XML document says, a fact a line, with its IDs
resolved, so that two documents can be compared.

usage: xml_facts.py [--modules] FILE

With --modules, the binaries, processes and threads around them are left out.
"""
import sys
import xml.etree.ElementTree as tree

modules_only = sys.argv[1] == "--modules"
root = tree.parse(sys.argv[-1]).getroot()
symbols = {data.get("id"): data for data in root.iter("symboldata")}
details = {table.get("id"): list(table) for table in root.iter("symboldetails")}
events = {event.get("id"): event.get("eventname") for event in root.iter("eventsetup")}


def class_name(column):
    words = [events.get(column.get("event"))]
    words.append(column.get("cpu") and "cpu" + column.get("cpu"))
    return ",".join(filter(None, words)) + "="


classes = {column.get("name"): class_name(column) for column in root.iter("class")}


def say(*words):
    sys.stdout.buffer.write(" ".join(filter(None, words)).encode() + b"\n")


def counts(element):
    return " ".join(
        classes.get(count.get("class"), "") + str(int(count.text))
        for count in element.findall("count")
    )


def name(symbol):
    return symbols[symbol.get("idref")].get("name")


def say_calls(place, calls):
    for item in calls:
        for call in item.iter("symbol"):
            kind = "self" if call.get("self") else calls.tag[:-1]
            say(kind, place, item.get("name"), name(call), counts(call))


def say_symbols(place, holder):
    if counts(holder):
        say("code", place, counts(holder))
    for symbol in holder.findall("symbol"):
        here = place + " " + name(symbol)
        say("symbol", here, counts(symbol))
        for calls in symbol.findall("callers") + symbol.findall("callees"):
            say_calls(here, calls)
        first, last = symbol.get("detaillo", 0), symbol.get("detailhi", -1)
        for number in range(int(first), int(last) + 1):
            detail = details[symbol.get("idref")][number]
            assert int(detail.get("id")) == number
            where = [detail.get(key) for key in ("vmaoffset", "file", "line")]
            say("detail", here, *where, counts(detail))


def say_modules(place, holder):
    for module in holder.findall("module"):
        say_symbols(("" if modules_only else place + " ") + module.get("name"), module)


say("machine", *(root.get(key) for key in ("cputype", "processor", "mhz", "separatedcpus")))
say("options", *sorted(map("=".join, root.find("options").items())))
for event in root.find("setup"):
    say(event.tag, *(event.get(key) for key in sorted(event.keys())))
for binary in root.findall("binary"):
    say_symbols(binary.get("name"), binary)
    say_modules(binary.get("name"), binary)
for process in root.findall("process"):
    if not modules_only:
        say("process", process.get("pid"), process.get("name"), counts(process))
    for thread in process.findall("thread"):
        if not modules_only:
            say("thread", thread.get("tid"), counts(thread))
        say_modules(thread.get("tid"), thread)
for data in symbols.values():
    say("data", *(data.get(key) for key in ("name", "startingaddr", "file", "line")))
for code in root.iter("bytes"):
    say("bytes", symbols[code.get("id")].get("name"), code.text.strip())
assert not details or details.keys() == symbols.keys()

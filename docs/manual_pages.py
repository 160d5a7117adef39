"""Writes a page for each call of include/yoke.h under PAGES/calls, and prints the configuration for MkDocs.

python3 docs/manual_pages.py PAGES

It fails if a call, or one of its parameters, is not described.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
USUAL = {"comm": "the communicator", "ksp": "the solver", "pc": "the preconditioner", "part": "the partitioning"}
COMMENT = r"((?:(?!\*/).)*?) \*/"


class Call(NamedTuple):
    name: str
    prototype: str
    text: str
    collective: str
    inputs: dict[str, str]
    outputs: dict[str, str]


class Group(NamedTuple):
    title: str
    text: str
    calls: list[Call]


def read_call(comment: str, prototype: str) -> Call:
    name, arguments = re.findall(r"(\w+)\((.*)\)", prototype, re.S)[0]
    head, *rest = re.split(r"\n    (\w+(?: \(out\))?) - ", comment)
    described = {key: " ".join(text.split()) for key, text in zip(rest[::2], rest[1::2])}  # noqa: B905
    found = re.fullmatch(r"(.+) ((?:Not c|Logically c|C)ollective)\.", " ".join(head.split()))
    if not found:
        sys.exit(f"{name} has no comment, or that does not say whether it is collective")
    call = Call(name, " ".join(prototype.split()), found[1], found[2], {}, {})
    for parameter in re.findall(r"[ *](\w+)(?:\[\d*\])?(?:,|$)", arguments):
        if f"{parameter} (out)" in described:
            call.outputs[parameter] = described.pop(f"{parameter} (out)")
        elif parameter in described or parameter in USUAL:
            call.inputs[parameter] = described.pop(parameter, "") or USUAL[parameter]
        else:
            sys.exit(f"{name} does not describe {parameter}")
    if described:
        sys.exit(f"{name} describes what it does not take: {', '.join(described)}")
    return call


def read_groups(header: str) -> list[Group]:
    """A comment with a blank line after it begins a group."""
    groups: list[Group] = []
    pattern = rf"^/\* {COMMENT}\n\n|(?:^/\*@ {COMMENT}\n)?^PETSC_EXTERN ([^;]*);"
    for heading, comment, prototype in re.findall(pattern, header, re.S | re.M):
        if heading:
            title, _, text = " ".join(heading.split()).partition(". ")
            groups.append(Group(title, text, []))
        else:
            groups[-1].calls.append(read_call(comment, prototype))
    return groups


def read_options() -> list[list[str]]:
    """The cells of the manual's tables whose first column is an option."""
    lines = (line for page in ("options", "adaptive") for line in (ROOT / f"docs/{page}.md").read_text().splitlines())
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines if line.startswith("| `-")]


def page_of(call: Call, group: Group, header: str, options: list[list[str]]) -> str:
    summary, _, notes = call.text.partition(". ")
    types = re.findall(r"^(typedef (?:enum|struct) \{[^}]*\} (\w+);)", header, re.M)
    synopsis = ["#include <yoke.h>", *(text for text, name in types if f"{name} " in call.prototype), call.prototype]
    keys = [row[0].replace("\\|", "|") for row in options if f"`{call.name}`" in row[-1]]
    sections = {
        "Synopsis": "```c\n" + "\n".join(synopsis) + f"\n```\n\n{call.collective}",
        "Input Parameters": "\n".join(f"- `{name}` - {text}" for name, text in call.inputs.items()),
        "Output Parameters": "\n".join(f"- `{name}` - {text}" for name, text in call.outputs.items()),
        "Options Database Keys": "\n".join(f"- {key}" for key in keys),
        "Notes": f"{notes}\n\n{group.text}".strip(),
        "See Also": ", ".join(f"[{other.name}]({other.name}.md)" for other in group.calls if other is not call),
    }
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items() if text)
    return f"# {call.name}\n\n{summary.rstrip('.')}.\n{body}"


def configuration(pages: Path) -> str:
    """The menu follows the README's tables of pages."""
    listed = re.findall(r"^\| \[.*?\]\((\S+\.md)\) \|", (ROOT / "README.md").read_text(), re.M)
    menu = "".join(f"      - {page}\n" for page in listed)
    return (
        f"site_name: Yoke\ndocs_dir: {pages.resolve()}\nuse_directory_urls: false\ntheme: readthedocs\n"
        f"nav:\n  - README.md\n  - Manual:\n{menu}  - calls/index.md\n"
    )


def main(pages: Path) -> None:
    header, options = (ROOT / "include/yoke.h").read_text(), read_options()
    folder = pages / "calls"
    folder.mkdir(parents=True, exist_ok=True)
    index = "# The calls of yoke.h\n"
    for group in read_groups(header):
        index += f"\n## {group.title}\n\n| Call | What it does |\n|---|---|\n"
        for call in group.calls:
            (folder / f"{call.name}.md").write_text(page_of(call, group, header, options))
            index += f"| [{call.name}]({call.name}.md) | {call.text.partition('. ')[0].rstrip('.')} |\n"
    (folder / "index.md").write_text(index)
    print(configuration(pages), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Fails if sibling modules of a crate name each other's items in a cycle.

A module may use its parent, and a name that is exported again counts where it is
defined. Tests are left out.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

USE = re.compile(r"\buse ([^;]*);")
PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
INNERMOST_LIST = re.compile(r"([\w:]*)\{([^{}]*)\}")


def imports(text: str) -> Iterator[str]:
    """Each path that is imported. One that is renamed ends in `@` and its new name."""
    for use in USE.findall(text):
        tree = re.sub(r"\s", "", re.sub(r"\sas\s", "@", use))
        while INNERMOST_LIST.search(tree):
            tree = INNERMOST_LIST.sub(
                lambda it: ",".join(it[1] + name for name in it[2].split(",") if name),
                tree,
            )
        yield from filter(None, tree.split(","))


class Crate:
    def __init__(self, source: Path) -> None:
        self.texts: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            module = file.relative_to(source).with_suffix("").parts
            if not {"bin", "tests"} & set(module):
                text = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0]
                is_root = module[-1] == "mod" or module in [("lib",), ("main",)]
                self.texts[module[:-1] if is_root else module] = re.sub(
                    r"//.*", "", text
                )
        self.imports = {
            module: list(imports(text)) for module, text in self.texts.items()
        }

    def home(self, module: Module, path: str) -> Module | None:
        """The module that defines what `path` names in `module`, unless another crate does."""
        names = path.split("@")[0].split("::")
        if (
            names[0] not in ("crate", "super", "self")
            and (*module, names[0]) not in self.texts
        ):
            return None
        for name in names:
            if name in ("crate", "super"):
                module = () if name == "crate" else module[:-1]
            elif (*module, name) in self.texts:
                module = (*module, name)
            elif name != "self":
                sources = (
                    it
                    for it in self.imports.get(module, [])
                    if re.split("::|@", it)[-1] == name
                )
                return next((self.home(module, source) for source in sources), module)
        return module

    def cycle(self) -> list[str]:
        """Modules of which each uses the next, and the last is the first; or none."""
        users: dict[str, set[str]] = defaultdict(set)
        for module, text in self.texts.items():
            for path in self.imports[module] + PATH.findall(USE.sub("", text)):
                home = self.home(module, path) or ()
                forks = (
                    depth
                    for depth, (ours, theirs) in enumerate(zip(module, home), 1)
                    if ours != theirs
                )
                if depth := next(forks, 0):
                    users["::".join(home[:depth])].add("::".join(module[:depth]))
        try:
            graphlib.TopologicalSorter(users).prepare()
        except graphlib.CycleError as error:
            return list(reversed(error.args[1]))
        return []


def main() -> int:
    root, status = Path(__file__).parent.parent, 0
    for group in ("benches", "conformance", "runtime", "targets"):
        for manifest in sorted((root / group).rglob("Cargo.toml")):
            if cycle := Crate(manifest.parent / "src").cycle():
                cure = "move what they share into a module beneath them"
                print(f"{manifest.parent}: {' -> '.join(cycle)}; {cure}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())

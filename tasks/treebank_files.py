"""Finding a user's treebank files, and reading each in the format that its content shows."""

import glob
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from bench.core.console import log
from bench.core.errors import BenchError, quote
from bench.core.files import Source, unpack
from bench.core.hashing import files_under
from bench.core.words import unescape
from bench.tasks.brackets import MAX_NODES, Tree, read_brackets

_TREEBANK_SUFFIXES = (".mrg", ".ptb", ".tree", ".trees", ".parse", ".penn", ".conllu", ".conll")
_DOCUMENTATION = re.compile(r"(readme|licen[cs]e|copying|changelog)|.*\.md$", re.IGNORECASE)
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_CONSTITUENCY = re.compile(r"#\s*constituency\s*=(.*)")
_PAPER_FILE = re.compile(r"([0-9]+)_(candidates|test)\.txt(\.gz)?")

_Lines = Iterable[tuple[int, str]]


def find_sources(place: str) -> list[Source]:
    """The files of a path, folder, zip or glob, in order of name; none if nothing is there."""
    path = Path(place).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = dict.fromkeys(f for m in matches for f in (files_under(m) if m.is_dir() else [m]))
    sources = [source for file in files for source in unpack(file)]
    if sources == [Source(path)]:
        return sources
    sources = [source for source in sources if not _DOCUMENTATION.match(_name(source))]
    if matches and not sources:
        raise BenchError(f"{place} holds no treebank files. Name brackets or CoNLL-U.")
    # In a folder or zip as it was published, the trees lie among other things.
    is_container = path.exists()
    known = [source for source in sources if source.suffix in _TREEBANK_SUFFIXES]
    if is_container and known and (others := len(sources) - len(known)):
        example = next(source for source in sources if source.suffix not in _TREEBANK_SUFFIXES)
        log.warning(
            "%s: left out %d file(s) of other kinds, such as %s. A glob reads all that it matches.",
            *(place, others, _name(example)),
        )
        return known
    return sources


def paper_split(sources: list[Source]) -> tuple[list[Source], list[Source]] | None:
    """The pool and test files of Chen et al.'s evaluation folder, if this is one."""
    found = [(m, source) for source in sources if (m := _PAPER_FILE.fullmatch(_name(source)))]
    found.sort(key=lambda each: int(each[0][1]))
    pool, test = ([s for m, s in found if m[2] == kind] for kind in ("candidates", "test"))
    return (pool, test) if pool and test and len(found) == len(sources) else None


def read_trees(source: Source, encoding: str | None, keep_function_tags: bool) -> Iterator[Tree]:
    # Files that were joined end to end have a byte order mark at each seam.
    lines = enumerate((line.removeprefix("\ufeff") for line in source.lines(encoding)), 1)
    head = []
    for number, line in lines:
        head.append((number, line))
        if line.strip() and not line.lstrip().startswith(("#", "%", ";;", "*x*")):
            break
        if _is_paper_row(line):
            break
    else:
        raise BenchError(f"{source} holds no sentences. Name a file of brackets or CoNLL-U.")
    if _is_paper_row(line):
        read = _read_paper_rows
    elif line.lstrip().startswith("("):
        read = read_brackets
    elif _CONLLU_ID.fullmatch(line.split()[0]):
        read = _read_conllu
    else:
        raise BenchError(
            f"{source}:{number}: expected a bracketed tree or a CoNLL-U row, but found "
            f"{quote(line.strip())}. Remove the line, or start it with #."
        )
    yield from read(chain(head, lines), str(source), keep_function_tags)


def _name(source: Source) -> str:
    return Path(source.member or source.path).name


def _is_paper_row(line: str) -> bool:
    fields = line.rstrip().split("\t")
    is_row = len(fields) == 3 and fields[2].startswith("(")
    return (
        is_row and len(fields[0].split(" ")) == len(fields[1].split(" ")) and "(" not in fields[1]
    )


def _read_paper_rows(lines: _Lines, name: str, keep_function_tags: bool) -> Iterator[Tree]:
    for number, line in lines:
        if not line.strip():
            continue
        if not _is_paper_row(line):
            raise BenchError(
                f"{name}:{number}: expected a sentence, as many tags and a tree, separated by "
                "tabs. Correct or remove the line."
            )
        words, tags, brackets = line.rstrip().split("\t")
        tree = Tree(number, [unescape(word) for word in words.split(" ")], tags.split(" "))
        yield _with_nodes(tree, (number, brackets), name, keep_function_tags)


def _read_conllu(lines: _Lines, name: str, keep_function_tags: bool) -> Iterator[Tree]:
    tree, universal = Tree(0), list[str]()
    brackets: tuple[int, str] | None = None
    for number, line in chain(lines, [(0, "")]):
        if not line.strip():
            if tree.words:
                tree.universal_tags = universal
                yield _with_nodes(tree, brackets, name, keep_function_tags) if brackets else tree
                tree, universal, brackets = Tree(0), [], None
        elif line.startswith("#"):
            if comment := _CONSTITUENCY.match(line):
                brackets = number, comment[1]
        else:
            fields = [field.strip(" ") for field in line.strip(" \t\n").split("\t")]
            if len(fields) != 10 or not _CONLLU_ID.fullmatch(fields[0]):
                raise BenchError(
                    f"{name}:{number}: expected CoNLL-U's 10 columns with a word number first, "
                    f"found {len(fields)} in {quote(line.strip(), 40)}. Separate them with tabs."
                )
            if not fields[0].isdigit():  # a range or an empty node
                continue
            if fields[0] != str(len(tree.words) + 1):
                raise BenchError(
                    f"{name}:{number}: expected word {len(tree.words) + 1}, found {fields[0]}. "
                    "Put a blank line between sentences, and none inside one."
                )
            if len(tree.words) == MAX_NODES:
                raise BenchError(
                    f"{name}:{tree.line}: this sentence has more than the limit of "
                    f"{MAX_NODES:,} words. Split it."
                )
            tree.line = tree.line or number
            tree.words.append(unescape(fields[1]))
            universal.append(fields[3] or "_")
            tree.tags.append(fields[4] or "_")


def _with_nodes(tree: Tree, brackets: tuple[int, str], name: str, keep_function_tags: bool) -> Tree:
    parsed = next(iter(list(read_brackets([brackets], name, keep_function_tags))), Tree(0))
    if len(parsed.words) != len(tree.words):
        raise BenchError(
            f"{name}:{brackets[0]}: the tree has {len(parsed.words)} words, but its sentence has "
            f"{len(tree.words)}. Parse the same tokens, or remove the sentence."
        )
    tree.labels, tree.leftmost = parsed.labels, parsed.leftmost
    return tree

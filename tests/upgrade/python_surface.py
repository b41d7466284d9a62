"""The packages' public names and signatures as one text, and what today's source breaks of such a text.

The text stands in for the released source, so that the check needs no git history.
"""

import ast
import re
import tempfile
from pathlib import Path

import griffe

PACKAGES = ("tropescope", "exports", "metrics", "coding", "generation", "studies")
NO_BODY = [ast.Expr(ast.Constant(...))]


def outline(root, packages=PACKAGES, *, all_imports=False):
    """Each module under a heading, without its bodies, annotations, values and private functions."""
    parts = []
    for path in sorted(path for package in packages for path in (root / package).rglob("*.py")):
        if "migrations" in path.parts:
            continue
        statements = ast.parse(path.read_text(encoding="utf-8")).body
        kept = _outline(statements)
        parts.append(f"## {path.relative_to(root).as_posix()}")
        imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
        if not all_imports:
            imports = _needed(imports, kept)
        parts.extend(ast.unparse(each) for each in imports + kept)
    text = re.sub(r":\n +\.\.\.$", ": ...", "\n".join(parts), flags=re.M)
    return re.sub(r"\n+", "\n", text) + "\n"


def breaks(record, root):
    """A line for each thing that would stop a program written against `record`."""
    before = _load(record)
    # Today's source is outlined too, since griffe overlooks `A, B = 1, 2`. An import may keep a moved name working.
    now = _load(outline(root, list(before), all_imports=True))
    found = [each for name in before for each in griffe.find_breaking_changes(before[name], now[name])]
    return sorted({_describe(each) for each in found if not isinstance(each, griffe.AttributeChangedValueBreakage)})


def _describe(breakage):
    parameters = [each for each in (breakage.old_value, breakage.new_value) if isinstance(each, griffe.Parameter)]
    argument = f"({parameters[0].name})" if parameters else ""
    return f"{breakage.obj.path}{argument}: {breakage.kind.value}"


def _load(text):
    with tempfile.TemporaryDirectory() as folder:
        for name, source in re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", text, flags=re.M | re.S):
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source, encoding="utf-8")
        loader = griffe.GriffeLoader(search_paths=[folder], allow_inspection=False)
        names = [path.name for path in Path(folder).iterdir()]
        return {name: loader.load(name, try_relative_path=False) for name in names}


def _private(name):
    return name.startswith("_") and not name.endswith("__")


def _outline(statements, in_dataclass=False):
    kept = []
    for node in statements:
        if isinstance(node, ast.ClassDef):
            is_dataclass = any("dataclass" in ast.unparse(each) for each in node.decorator_list)
            node.body = _outline(node.body, is_dataclass) or NO_BODY
            kept.append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not _private(node.name):
            kept.append(_signature(node))
        elif isinstance(node, ast.AnnAssign) and in_dataclass:
            kept.append(node)  # an argument of the class
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            kept.append(node)
        else:
            kept.extend(_assigned(node, ast.Name))
    return kept


def _signature(function):
    attributes = []
    if function.name == "__init__":
        attributes = [each for node in ast.walk(function) for each in _assigned(node, ast.Attribute)]
    function.body, function.returns = attributes or NO_BODY, None
    # Other decorators do not change what kind of thing the name is.
    function.decorator_list = [
        each for each in function.decorator_list if re.search(r"property|setter|method|overload", ast.unparse(each))
    ]
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return function


def _assigned(node, kind):
    """`name = ...` for each public name that the statement gives a value."""
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    targets = [each for target in targets for each in getattr(target, "elts", [target])]
    names = [ast.unparse(each) for each in targets if isinstance(each, kind)]
    public = [name for name in names if re.fullmatch(r"(self\.)?[^_.][^.]*", name)]
    return [ast.parse(f"{name} = ...").body[0] for name in public]


def _needed(imports, kept):
    """Those that name a base class, a decorator, a default or an entry of `__all__`."""
    words = set(re.findall(r"\w+", "\n".join(map(ast.unparse, kept))))
    for node in imports:
        node.names = [each for each in node.names if (each.asname or each.name.split(".")[0]) in words]
    return [node for node in imports if node.names]

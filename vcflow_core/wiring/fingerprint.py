"""A hash of the code that a stage runs, so that editing it reruns that stage and no other."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# Settings are tracked by their values, and the rest cannot change a result.
UNTRACKED = {
    f"vcflow_core.{name}"
    for name in ("settings", "errors", "support.progress", "support.provenance")
}


def _file(module: str) -> Path:
    return PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _parse(module: str) -> tuple[str, set[str]]:
    """A module's code without comments, docstrings or layout, and our modules that it imports."""
    tree, imported = ast.parse(_file(module).read_bytes()), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        elif isinstance(node, ast.ImportFrom) and str(node.module).startswith("vcflow_core"):
            imported |= {str(node.module), *(f"{node.module}.{name.name}" for name in node.names)}
    return ast.unparse(tree), {name for name in imported - UNTRACKED if _file(name).is_file()}


@cache
def fingerprint(entry: str) -> str:
    found, waiting = set(), {entry}
    while waiting:
        found |= waiting
        waiting = {name for module in waiting for name in _parse(module)[1]} - found
    templates = [_file(module).with_suffix(".html") for module in sorted(found)]
    code = "\n".join(_parse(module)[0] for module in sorted(found))
    code += "".join(path.read_text(encoding="utf-8") for path in templates if path.exists())
    return hashlib.sha256(code.encode()).hexdigest()[:16]

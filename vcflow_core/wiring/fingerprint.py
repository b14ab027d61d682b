"""A hash of the source that a stage runs, so that editing it reruns that stage and no other.

Comments, docstrings, layout and the wording of messages are no part of it.
"""

import ast
from functools import cache
from pathlib import Path

from vcflow_core.support.digests import digest

PACKAGE = Path(__file__).parents[1]
UNTRACKED = {"vcflow_core.errors", "vcflow_core.support.progress", "vcflow_core.support.provenance"}
SETTINGS = "vcflow_core.settings"
# Besides `raise`, `refuse` and the log, these take text that is only shown to people.
MESSAGES = ("reading", "track", "in_batches")


def _file(module: str) -> Path:
    return PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")


class _Logic(ast.NodeTransformer):
    """Leaves only what can change a result."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(getattr(node.func, "value", node.func), "id", None)  # `log` of `log.info`
        if name in ("log", "refuse"):
            return ast.Call(node.func, [], [])
        if name in MESSAGES:
            node.args = [a for a in node.args if not _is_text(a)]
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        # Text in a variable that is no longer read was a part of a message.
        nodes = list(ast.walk(node))
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        for step in (step for step in nodes if isinstance(step, ast.Assign)):
            if all(isinstance(name, ast.Name) and name.id not in read for name in step.targets):
                for text in filter(_is_text, ast.walk(step.value)):
                    text.value = ""  # type: ignore[attr-defined]
        return node


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


@cache
def _parse(module: str) -> tuple[str, set[str]]:
    """A digest of a module's logic and of its page template, and our modules that it imports."""
    tree = ast.parse(_file(module).read_bytes())
    imported = {
        name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("vcflow_core")
        for name in (str(node.module), *(f"{node.module}.{each.name}" for each in node.names))
    }
    if module == SETTINGS:  # fields are tracked by their values, and validators only refuse
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        tree.body = [
            f for f in functions if "validator" not in str(list(map(ast.unparse, f.decorator_list)))
        ]
    templates = filter(Path.exists, map(_file(module).with_suffix, (".html", ".css", ".js")))
    logic = [ast.unparse(_Logic().visit(tree)), *(path.read_text("utf-8") for path in templates)]
    return digest(logic, 16), {name for name in imported - UNTRACKED if _file(name).is_file()}


@cache
def fingerprint(entry: str) -> str:
    found, waiting = set(), {entry}
    while waiting:
        found |= waiting
        waiting = {name for module in waiting for name in _parse(module)[1]} - found
    return digest([_parse(module)[0] for module in sorted(found)], 16)

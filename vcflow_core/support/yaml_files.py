"""YAML settings files, in which a key given twice is an error."""

from pathlib import Path
from typing import Any

import yaml

from vcflow_core.errors import UserError, reading


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys. This checks before `<<` merges are expanded."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise UserError(
                    f"{self.name}: `{key.value}` is given twice, on lines {lines[key.value]} and "
                    f"{line}. Merge the two, or delete one."
                )
            lines[key.value] = line
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    with reading(path, "YAML settings", yaml.YAMLError), path.open("rb") as file:
        content = yaml.load(file, _UniqueKeyLoader)
    if not isinstance(content, dict | None):
        raise UserError(f"{path}: holds no settings. Write them as `name: value`, one a line.")
    return content or {}

"""Formats the graph of a build plan as DOT or JSON."""

from __future__ import annotations

import json
from typing import Any

from rbuild.project.plan import BuildPlan
from rbuild.project.units import Unit


def format_graph(plan: BuildPlan, output_format: str) -> str:
    indices = {node: index for index, node in enumerate(plan.nodes)}
    nodes: list[dict[str, Any]] = [
        {
            "id": index,
            "label": node.label.replace("`", ""),
            "package": node.package.id,
            "kind": node.target.kind if isinstance(node, Unit) else "generate",
            "features": node.features,
            "rules": [] if isinstance(node, Unit) else [rule.name for rule in node.package.rules],
            "needs": [indices[dependency] for dependency in node.dependencies],
        }
        for node, index in indices.items()
    ]
    if output_format == "json":
        return json.dumps({"nodes": nodes, "roots": [indices[root] for root in plan.roots]}, indent=2) + "\n"
    lines = []
    for node in nodes:
        label = json.dumps("\n".join([node["label"], *node["rules"]]), ensure_ascii=False)
        lines.append(f"{node['id']} [label={label}, shape={'ellipse' if node['kind'] == 'generate' else 'box'}]")
        lines += [f"{dependency} -> {node['id']}" for dependency in node["needs"]]
    return "digraph build {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

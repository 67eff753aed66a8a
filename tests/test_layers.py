import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["services", "agents", "memory", "motion"]
# What each subpackage must not import, beside the layers above its own.
FORBIDDEN = {
    "agents.llm": "agents.roles agents.structural_memory agents.tools agents.strategies agents.inquiry",
    "agents.roles": "agents.structural_memory agents.tools agents.strategies agents.inquiry",
    "agents.speech": "agents.roles agents.structural_memory agents.tools agents.strategies agents.inquiry",
    "agents.ocr": "agents.roles agents.structural_memory agents.tools agents.strategies agents.inquiry",
    "agents.structural_memory": "agents.tools agents.strategies agents.inquiry",
    "agents.tools": "agents.strategies",
    "memory.embedding": "memory.catalog memory.files memory.search memory.library",
    "memory.catalog": "memory.embedding memory.files memory.library",
    "motion.decoding": "motion.estimation motion.subtitles motion.analysis",
    "motion.estimation": "motion.subtitles motion.analysis",
    "motion.subtitles": "motion.estimation motion.analysis",
    "services.monitoring": "services.gateway services.ingest services.wiring services.cli",
    "services.model_server": "services.gateway services.ingest services.wiring services.cli",
    "services.exports": "services.gateway services.wiring services.cli",
    "services.ingest": "services.gateway services.wiring services.cli",
    "services.wiring": "services.gateway services.hosting services.cli",
    "services.gateway": "services.cli services.mcp services.training",
}


def imports_of(package):
    for path in ROOT.joinpath(*package.split(".")).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)


@pytest.mark.parametrize("package", [*LAYERS, *FORBIDDEN])
def test_imports_point_down(package):
    above = LAYERS[: LAYERS.index(package.partition(".")[0])]
    forbidden = tuple(
        f"{name}." for name in ["tests", "benchmarks", *above, *FORBIDDEN.get(package, "").split()]
    )
    assert not [(path, module) for path, module in imports_of(package) if f"{module}.".startswith(forbidden)]


@pytest.mark.parametrize("layer", LAYERS)
def test_each_package_says_what_it_holds(layer):
    folders = {path.parent for path in (ROOT / layer).rglob("*.py") if "migrations" not in path.parts}
    assert all(ast.get_docstring(ast.parse((folder / "__init__.py").read_text())) for folder in folders)

"""Finds node types by name, importing as little as it can."""

import functools
import hashlib
import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path

from sonant.protocol import Node, SonantError, suggest
from sonant.protocol.node import REGISTRY

FAMILIES = ("sources", "signal", "voice", "cepstra", "recognisers", "sinks")
ENTRY_POINT_GROUP = "sonant.nodes"

_plugins: list[str] = []


@functools.cache
def _builtin_modules() -> dict[str, str]:
    return {
        module.name.replace("_", "-"): f"sonant.nodes.{family}.{module.name}"
        for family in FAMILIES
        for module in pkgutil.iter_modules([str(Path(__file__).parent / family)])
    }


def node_types() -> dict[str, type[Node]]:
    """Every node type: built in, from an entry point, or from a loaded plugin."""
    from importlib.metadata import entry_points

    for module in _builtin_modules().values():
        importlib.import_module(module)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        entry.load()
    return dict(sorted(REGISTRY.items()))


def node_type(name: str) -> type[Node]:
    if name not in REGISTRY and name in _builtin_modules():
        importlib.import_module(_builtin_modules()[name])
    if name not in REGISTRY and name not in node_types():
        raise SonantError(f"there is no node type '{name}'. {suggest(name, REGISTRY)}")
    return REGISTRY[name]


def load_plugin(path: str | Path) -> None:
    """Run a Python file that defines nodes. Only the user names one, never a graph or a model."""
    location = str(Path(path).resolve())
    if location in _plugins:
        return
    spec = importlib.util.spec_from_file_location(f"sonant_plugin_{Path(path).stem}", location)
    if spec is None or spec.loader is None or not Path(path).is_file():
        raise SonantError(f"{path}: a plugin must be an existing .py file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise SonantError(f"{path}: the plugin failed to load: {type(error).__name__}: {error}") from error
    _plugins.append(location)


def loaded_plugins() -> list[str]:
    """The plugin files that another process must load to know the same nodes."""
    return list(_plugins)


def code_digest() -> str:
    """Changes when a built-in node, a plugin, or another package's loaded node does."""
    own = (path for path in Path(__file__).parent.rglob("*.*") if "__pycache__" not in path.parts)
    modules = {sys.modules[kind.__module__] for kind in REGISTRY.values()}
    loaded = filter(None, (getattr(module, "__file__", None) for module in modules))
    files = sorted({*own, *map(Path, [*_plugins, *loaded])})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

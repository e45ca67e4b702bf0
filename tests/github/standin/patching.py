"""Changes to the state as a whole."""

from typing import Any


def merge(target: Any, patch: Any) -> Any:
    """JSON Merge Patch (RFC 7396): null removes a key, and a list replaces a list."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def backwards(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: backwards(item) for key, item in reversed(value.items())}
    return [backwards(item) for item in reversed(value)] if isinstance(value, list) else value

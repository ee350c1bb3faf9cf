import dataclasses

import jax
import pytest

from jaxmc.core import pytree, static


def test_classes_with_the_same_fields_keep_their_own_compiled_code():
    apply = jax.jit(lambda node: node.value * node.factor)
    for factor in range(40):
        kind = pytree(type("Node", (), {"__annotations__": {"value": float}, "factor": factor}))
        assert apply(kind(1.0)) == factor


def test_static_fields_are_structure_and_instances_are_frozen():
    @pytree
    class Node:
        value: float
        size: int = static(default=2)

    doubled = jax.tree.map(lambda x: 2 * x, Node(1.5, size=7))
    assert (doubled.value, doubled.size) == (3.0, 7)
    with pytest.raises(dataclasses.FrozenInstanceError):
        doubled.value = 0

"""Pytrees, batches of them, and the padded shapes that let tables share a compilation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

T = TypeVar("T")


def static(**options: Any) -> Any:
    """A field that shapes the program: changing it compiles anew."""
    return field(metadata={"static": True}, **options)


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def pytree(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that passes through `jit`, `vmap` and `scan`."""
    return jax.tree_util.register_dataclass(dataclass(frozen=True)(cls))


def bucket(length: int, least_step: int = 16, per_octave: int = 4) -> int:
    """Round a length up, so that problems of nearly one shape share a compilation."""
    step = max(least_step, 2 ** (max(length, 1).bit_length() - 1) // per_octave)
    return -(-max(length, 1) // step) * step


def namespace(*arrays: Any) -> Any:
    """`jax.numpy`, or NumPy if these are all its own. What runs once on the host then needs no compiler."""
    return jnp if any(isinstance(array, jax.Array) for array in arrays) else np


def choose(condition: Bool[Array, "..."], if_true: T, if_false: T) -> T:
    """`where` over two pytrees, with the condition on their leading axes."""

    def pick(a: Array, b: Array) -> Array:
        extra = max(jnp.ndim(a), jnp.ndim(b)) - condition.ndim
        return namespace(condition, a, b).where(condition.reshape(condition.shape + (1,) * extra), a, b)

    return jax.tree.map(pick, if_true, if_false)


def unstack(tree: T, count: int) -> list[T]:
    """The first items of a batch, each a pytree of NumPy arrays."""
    leaves, structure = jax.tree.flatten(jax.device_get(tree))
    return [jax.tree.unflatten(structure, [leaf[at] for leaf in leaves]) for at in range(count)]


def map_in_batches(function: Callable[..., T], batch_size: int, *arguments: Any) -> T:
    """`vmap` over at most `batch_size` items at a time."""
    count = len(jax.tree.leaves(arguments)[0])
    if batch_size >= count > 1:
        return jax.vmap(function)(*arguments)
    # A remainder would be compiled apart, so the batch divides the count.
    batch = max(size for size in range(1, min(batch_size, count) + 1) if count % size == 0)
    if batch == 1:
        return lax.map(lambda item: function(*item), arguments)
    # By hand, because `lax.map`'s own `batch_size` fails on an empty array.
    batches = jax.tree.map(lambda leaf: leaf.reshape(count // batch, batch, *leaf.shape[1:]), arguments)
    results = lax.map(lambda items: jax.vmap(function)(*items), batches)
    return jax.tree.map(lambda leaf: leaf.reshape(count, *leaf.shape[2:]), results)


def by_name(tree: Any) -> dict[str, Any]:
    """The leaves, under the names of the fields that lead to them."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def from_names(like: T, leaves: dict[str, Any]) -> T | None:
    """A pytree of these leaves, if they have every name, shape and type that `like` has."""
    wanted = by_name(like)
    if all(
        n in leaves and (leaves[n].shape, leaves[n].dtype) == (a.shape, a.dtype) for n, a in wanted.items()
    ):
        return jax.tree.unflatten(jax.tree.structure(like), [leaves[name] for name in wanted])
    return None


def under(prefix: str, leaves: dict[str, T]) -> dict[str, T]:
    return {name.removeprefix(prefix): leaf for name, leaf in leaves.items() if name.startswith(prefix)}

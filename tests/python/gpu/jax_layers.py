"""A JAX program that knows nothing of busytime: four equal layers, three of them in "encoder"."""

from typing import Any

import jax
import jax.numpy as jnp

STEPS = 20


def layer(values: Any, weights: Any) -> Any:
    """The barrier keeps XLA from fusing one layer's work into the next one's."""
    return jax.lax.optimization_barrier(jnp.tanh(values @ weights))


def network(values: Any, weights: Any) -> Any:
    with jax.named_scope("encoder"):
        for _ in range(3):
            values = layer(values, weights)
    with jax.named_scope("decoder"):
        return layer(values, weights)


def looped(values: Any, weights: Any) -> Any:
    cell = jax.named_scope("cell")(lambda _, state: layer(state, weights))
    with jax.named_scope("encoder"):
        return jax.lax.fori_loop(0, 3, cell, values)


def train(values: Any, weights: Any) -> Any:
    return values - jax.grad(lambda given: network(given, weights).sum())(values)


def main() -> None:
    weights = jnp.full((2048, 2048), 0.001)
    for function in map(jax.jit, (network, looped, train)):
        values = jnp.ones((4096, 2048))
        for _ in range(STEPS):
            values = function(values, weights)
        values.block_until_ready()


if __name__ == "__main__":
    main()

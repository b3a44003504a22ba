"""The update of `sacrsa_agents.sac.algorithm` for Box actions, in JAX: the GPU benchmark's peer."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import optax

TEMPERATURE = 1.0


def make_round(buffers: Sequence[Any], settings: Any, gamma: float) -> Callable[[], Any]:
    """A function that makes one round of updates of every run, and returns the critics' losses.

    `buffers` holds s, a, r, s′ and d, each as [run, transition, width].
    """
    runs, size, features = buffers[0].shape
    dimension, adam = buffers[1].shape[-1], optax.adam(settings.learning_rate)

    def new_network(key: Any, inputs: int, outputs: int) -> Any:
        sizes = [inputs, *settings.net_arch]
        hidden = [
            jax.random.uniform(own, (into + 1, out), minval=-1) / into**0.5
            for own, (into, out) in zip(
                jax.random.split(key, len(sizes) - 1), pairwise(sizes), strict=True
            )
        ]
        return [(layer[1:], layer[0]) for layer in [*hidden, jnp.zeros((sizes[-1] + 1, outputs))]]

    def network(weights: Any, x: Any) -> Any:
        *hidden, last = weights
        for matrix, bias in hidden:
            x = jax.nn.relu(x @ matrix + bias)
        return x @ last[0] + last[1]

    def twins(critics: Any, s: Any, a: Any) -> Any:
        return jax.vmap(network, (0, None))(critics, jnp.concatenate([s, a], -1))

    def soft_value(actor: Any, critics: Any, s: Any, key: Any) -> Any:
        mean, log_deviation = jnp.split(network(actor, s), 2, -1)
        log_deviation, noise = log_deviation.clip(-20, 2), jax.random.normal(key, mean.shape)
        u = mean + jnp.exp(log_deviation) * noise
        log_slope = 2 * (jnp.log(2) - u - jax.nn.softplus(-2 * u))
        log_pi = jax.scipy.stats.norm.logpdf(noise) - log_deviation - log_slope
        return twins(critics, s, jnp.tanh(u)).min(0) - TEMPERATURE * log_pi.sum(-1, keepdims=True)

    def descend(loss: Any, weights: Any, moments: Any) -> Any:
        value, gradient = jax.value_and_grad(loss)(weights)
        step, moments = adam.update(gradient, moments)
        return optax.apply_updates(weights, step), moments, value

    def new_run(key: Any) -> Any:
        keys = jax.random.split(key, 4)
        actor = new_network(keys[0], features, 2 * dimension)
        critics = jax.vmap(lambda own: new_network(own, features + dimension, 1))(keys[1:3])
        moments = adam.init(actor), adam.init(critics)
        return actor, critics, critics, (actor, critics), *moments, keys[3]

    def one_round(run: Any, buffer: Any) -> Any:
        def update(run: Any, _: None) -> Any:
            actor, critics, targets, averages, actor_adam, critic_adam, key = run
            key, *keys = jax.random.split(key, 4)
            places = jax.random.randint(keys[0], (settings.batch_size,), 0, size)
            s, a, r, next_s, d = (part[places] for part in buffer)
            y = r + gamma * (1 - d) * soft_value(actor, targets, next_s, keys[1])
            critics, critic_adam, loss = descend(
                lambda own: jnp.mean((twins(own, s, a) - y) ** 2), critics, critic_adam
            )
            actor, actor_adam, _ = descend(
                lambda own: -soft_value(own, critics, s, keys[2]).mean(), actor, actor_adam
            )
            targets = optax.incremental_update(critics, targets, settings.tau)
            averages = optax.incremental_update((actor, critics), averages, 1 / settings.averaging)
            return (actor, critics, targets, averages, actor_adam, critic_adam, key), loss

        return jax.lax.scan(update, run, length=settings.gradient_steps)

    all_rounds, on_device = jax.jit(jax.vmap(one_round)), jax.device_put(list(buffers))
    state = jax.jit(jax.vmap(new_run))(jax.random.split(jax.random.key(0), runs))

    def run_round() -> Any:
        nonlocal state
        state, losses = all_rounds(state, on_device)
        return losses.block_until_ready()

    return run_round

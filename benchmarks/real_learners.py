"""Learners with matrices, histories and networks, as their papers' code would have them."""

import jax
import jax.numpy as jnp
import optax
from jax import lax

import jbandit as jb


class Chooses(jb.Learner):
    feedback = jb.Feedback.ACTION_LOSS


class Moss(Chooses):
    """A small index policy."""

    def init(self):
        return jnp.zeros(self.problem.actions), jnp.zeros(self.problem.actions)

    def act(self, state, round):
        plays = jnp.maximum(state[0], 1e-9)
        bonus = jnp.sqrt(jnp.maximum(jnp.log(round.t / (len(plays) * plays)), 0) / plays)
        action = jnp.argmin(state[1] / plays - bonus)
        return action, action

    def update(self, state, action, loss, round):
        return state[0].at[action].add(1), state[1].at[action].add(loss)


class TsallisByNewton(Chooses):
    """A `while` loop finds the normaliser."""

    def init(self):
        return jnp.zeros(self.problem.actions)

    def act(self, totals, round):
        eta = 2 / jnp.sqrt(round.t)

        def weights(x):
            return 4 / (eta * (totals - x)) ** 2

        def newton(x):
            return x - (weights(x).sum() - 1) / (eta * (weights(x) ** 1.5).sum())

        p = weights(lax.while_loop(lambda x: weights(x).sum() > 1 + 1e-6, newton, totals.min() - 2 / eta))
        action = jax.random.choice(round.key, len(p), p=p / p.sum())
        return action, (action, p[action])

    def update(self, totals, memo, loss, round):
        return totals.at[memo[0]].add(loss / memo[1])


class RidgeUCB(Chooses):
    """An inverse for each action, kept by rank-one updates."""

    def init(self, round):
        shape = self.problem.actions, len(round.context)
        return {"inverse": jnp.broadcast_to(jnp.eye(shape[1]), (*shape, shape[1])), "moment": jnp.zeros(shape)}

    def act(self, state, round):
        pulled = jnp.einsum("aij,j->ai", state["inverse"], round.context)
        action = jnp.argmin(jnp.einsum("ai,ai->a", pulled, state["moment"]) - jnp.sqrt(pulled @ round.context))
        return action, (action, pulled[action])

    def update(self, state, memo, loss, round):
        action, v = memo
        return {
            "inverse": state["inverse"].at[action].add(jnp.outer(v, -v / (1 + v @ round.context))),
            "moment": state["moment"].at[action].add(loss * round.context),
        }


class LaplaceThompson(Chooses):
    """Logistic regression with a Gaussian posterior, factored in each round."""

    def init(self, round):
        size = self.problem.actions * len(round.context)
        return jnp.zeros(size), jnp.eye(size)

    def act(self, state, round):
        rows, root = jnp.kron(jnp.eye(self.problem.actions), round.context), jnp.linalg.cholesky(state[1])
        noise = jax.scipy.linalg.solve_triangular(root.T, jax.random.normal(round.key, state[0].shape))
        action = jnp.argmin(rows @ (state[0] + noise))
        return action, (rows[action], root)

    def update(self, state, memo, loss, round):
        x, p = memo[0], jax.nn.sigmoid(memo[0] @ state[0])
        step = jax.scipy.linalg.cho_solve((memo[1], True), (loss - p) * x)
        return state[0] + step, state[1] + p * (1 - p) * jnp.outer(x, x)


class Ensemble(Chooses):
    """Thirty linear models, each trained on its own perturbed losses."""

    def init(self, round):
        return jax.random.normal(round.key, (30, self.problem.actions, len(round.context)))

    def act(self, models, round):
        which, noise = jax.random.split(round.key)
        action = jnp.argmin(models[jax.random.randint(which, (), 0, 30)] @ round.context)
        return action, (action, jax.random.normal(noise, (30,)))

    def update(self, models, memo, loss, round):
        errors = models[:, memo[0]] @ round.context - loss - 0.3 * memo[1]
        return models.at[:, memo[0]].add(-0.1 * jnp.outer(errors, round.context))


class WindowedMedian(Chooses):
    """Sorts each arm's last 32 losses."""

    def init(self):
        return jnp.zeros((self.problem.actions, 32)), jnp.zeros(self.problem.actions, int)

    def act(self, state, round):
        middle = jnp.sort(state[0], axis=1)[:, 8:24].mean(axis=1)
        action = jnp.argmin(middle - jnp.sqrt(jnp.log(round.t + 1) / (state[1] + 1)))
        return action, action

    def update(self, state, action, loss, round):
        return state[0].at[action, state[1][action] % 32].set(loss), state[1].at[action].add(1)


class Replaying(Chooses):
    """One step of least squares on one example from the last 20,000."""

    def init(self, round):
        d = len(round.context)
        return jnp.zeros((self.problem.actions, d)), jnp.zeros((20_000, d + 2))

    def act(self, state, round):
        now, later = jax.random.split(round.key)
        action = jax.random.categorical(now, -10 * state[0] @ round.context)
        return action, (action, jax.random.randint(later, (), 0, jnp.minimum(round.t, 20_000)))

    def update(self, state, memo, loss, round):
        memory = state[1].at[(round.t - 1) % 20_000].set(jnp.r_[round.context, loss, memo[0]])
        x, y, action = memory[memo[1], :-2], memory[memo[1], -2], memory[memo[1], -1].astype(int)
        return state[0].at[action].add(0.05 * (y - state[0][action] @ x) * x), memory


class Langevin(Chooses):
    """Five steps of Langevin dynamics on the last 200 rounds."""

    def init(self, round):
        shape = self.problem.actions, len(round.context)
        return jnp.zeros(shape), jnp.zeros((200, shape[1])), jnp.zeros((200, shape[0])), jnp.zeros(200)

    def act(self, state, round):
        action = jnp.argmin(state[0] @ round.context)
        return action, action

    def update(self, state, action, loss, round):
        seen = round.context, jax.nn.one_hot(action, self.problem.actions), loss
        X, played, y = (rows.at[round.t % 200].set(row) for rows, row in zip(state[1:], seen, strict=True))

        def energy(theta):
            return jnp.sum((jnp.sum(X @ theta.T * played, axis=1) - y) ** 2) + jnp.sum(theta**2)

        def step(theta, key):
            return theta - 0.01 * jax.grad(energy)(theta) + 0.02 * jax.random.normal(key, theta.shape), None

        return lax.scan(step, state[0], jax.random.split(round.key, 5))[0], X, played, y


class FlaxGreedy(Chooses):
    """Two hidden layers of 32, and an Adam step on each round's example."""

    def network(self):
        from flax import linen as nn

        return nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(32), nn.relu, nn.Dense(self.problem.actions)])

    def init(self, round):
        weights = self.network().init(round.key, round.context)
        return weights, optax.adam(0.003).init(weights)

    def act(self, state, round):
        action = jax.random.categorical(round.key, -20 * self.network().apply(state[0], round.context))
        return action, action

    def update(self, state, action, loss, round):
        slope = jax.grad(lambda own: (self.network().apply(own, round.context)[action] - loss) ** 2)(state[0])
        step, moments = optax.adam(0.003).update(slope, state[1])
        return optax.apply_updates(state[0], step), moments


class EquinoxUCB(Chooses):
    """NeuralUCB with a diagonal design. The state holds the whole network, its functions too."""

    def init(self, round):
        import equinox as eqx

        network = eqx.nn.MLP(len(round.context), self.problem.actions, 64, 1, key=round.key)
        return network, jax.tree.map(jnp.ones_like, eqx.filter(network, eqx.is_array))

    def act(self, state, round):
        import equinox as eqx

        slopes = eqx.filter_jacrev(lambda own: own(round.context))(state[0])
        terms = jax.tree.map(lambda each, design: (each**2 / design).reshape(len(each), -1).sum(1), slopes, state[1])
        predicted = state[0](round.context)
        action = jnp.argmin(predicted - 0.1 * jnp.sqrt(sum(jax.tree.leaves(terms))))
        return action, (predicted[action], jax.tree.map(lambda each: each[action], slopes))

    def update(self, state, memo, loss, round):
        import equinox as eqx

        network = eqx.apply_updates(state[0], jax.tree.map(lambda each: 0.05 * (loss - memo[0]) * each, memo[1]))
        return network, jax.tree.map(lambda design, each: design + each**2, state[1], memo[1])

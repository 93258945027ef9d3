"""The `policies` field that contextual environments share."""

from typing import Any

from jbandit.core import checks
from jbandit.policies import All, Constant, Contexts, Functions, Policies, Table
from jbandit.policies.tables import policy_table


def _shorthand(value: Any) -> Policies:
    if isinstance(value, str):
        return {"all": All, "constant": Constant}[checks.choice("all", "constant")(value)]()
    if isinstance(value, list | tuple) and value and all(map(callable, value)):
        return Functions(value)
    return Table(policy_table(value))


# A class of policies, or "all", "constant", a table, or a list of functions.
policies_or_shorthand = checks.Part(Policies, otherwise=_shorthand)


def policies_over(policies: Policies | None, actions: int, contexts: Contexts) -> Policies | None:
    """The class, ready for these actions and contexts. With no class and no context it is the fixed actions."""
    if policies is None and contexts.exist:
        return None
    return (policies or Constant()).over(actions, contexts)

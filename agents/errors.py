"""Failures of the agents, by who can mend them."""


class EndpointError(RuntimeError):
    """A model endpoint is down, too slow or refuses the request: the operator can mend it."""


class RefusalError(EndpointError):
    """The endpoint is up, so the same request would fail again however long one waited."""


class ContextOverflowError(RefusalError):
    """The prompt does not fit the endpoint, so a smaller one may."""


class ModelOutputError(RefusalError):
    """A model kept writing empty, malformed or looping text."""


class BudgetSpentError(RuntimeError):
    """The next model call would pass the question's budget."""

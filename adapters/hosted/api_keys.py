"""Which key goes to which host."""

from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import HostedModel


def key_variable(settings: HostedModel) -> str | None:
    """The environment variable that holds the model's key, or None if no key is to be sent."""
    return provider_for(settings).key_variable


def host(settings: HostedModel) -> str:
    """Where the model's prompts go, with the port if the study gives one."""
    return provider_for(settings).address.netloc

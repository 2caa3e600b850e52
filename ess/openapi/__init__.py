"""A first specification and its binding, drafted from an OpenAPI document."""

from ess.openapi.drafting import BINDING, Draft, draft

__all__ = ["BINDING", "Draft", "draft"]

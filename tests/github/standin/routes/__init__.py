"""One module for each area of the API. Importing a module registers its routes."""

from . import actions, environments, graphql, issues, protection, repository

__all__ = ["actions", "environments", "graphql", "issues", "protection", "repository"]

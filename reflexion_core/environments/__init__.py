"""Text worlds that an agent can act in."""

"""Tools that an agent can use."""

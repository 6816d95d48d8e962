"""Language models: litellm for every call, and the built-in model behind it."""

"""Default prompts as text files, and their renderer."""

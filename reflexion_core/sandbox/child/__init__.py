"""Modules that run in the child process.

They arrive as bytecode and load in a stated order, so they import only the standard library and,
as `from reflexion_core.sandbox.child.x import y`, modules that loaded before them.
They load in a warm parent, before any guard is up, so loading must not depend on the folder.
"""

"""Runs a task's tests against an attempt.

In the app: `survey` finds the tests, `asserts` and `plan` rewrite them to report, and `session`
drives the child. In the child: `failures`, `steps`, `main` and `with_pytest`, under the import
rule that `sandbox.child` states.
"""

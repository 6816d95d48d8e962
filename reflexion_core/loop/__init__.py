"""The step engine: what comes next, doing it, forking, and the background worker."""

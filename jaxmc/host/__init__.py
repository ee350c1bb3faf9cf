"""What every layer needs and JAX has no part in: checks, memory, progress and text."""

"""Training, evaluation, studies and measurement."""

"""What is done to a launch besides running it: checking, tracing, timing and tuning."""

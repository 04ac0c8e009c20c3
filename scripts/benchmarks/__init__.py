"""Speed, delay and memory beside peers."""

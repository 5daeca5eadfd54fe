"""The batch of packets that every container is read into, and where in the input it came from."""

"""Talking to the broker: one connection, the delivery of the outbox, and the thread over both."""

"""The MQTT output: its packets, the delivery of the outbox, and the thread over both."""

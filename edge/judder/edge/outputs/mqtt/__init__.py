"""The MQTT output: a connection, the delivery of the outbox, and the thread over both."""

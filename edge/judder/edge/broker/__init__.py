"""A connection to an MQTT broker, for the output that publishes and the source that listens."""

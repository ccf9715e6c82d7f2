"""Read-only servers for a plant's controllers: Modbus TCP and OPC UA, and what they share."""

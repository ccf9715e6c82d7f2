"""Networks from a front end's features, (B, sensors, ...), to embeddings, (B, D)."""

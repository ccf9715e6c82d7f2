"""Evidence as HTML that needs nothing else: the daemon's page shows it, and reports save it."""

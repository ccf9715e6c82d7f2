"""What the API returns and the templates show, read from the store."""

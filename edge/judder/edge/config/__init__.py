"""The site config: its schema, by section, and its loader."""

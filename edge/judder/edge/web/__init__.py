"""What people read in a browser: the page and the reports."""

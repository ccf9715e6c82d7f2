"""Messages for people, through Apprise: when they are due, and their sending."""

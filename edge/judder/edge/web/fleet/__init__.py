"""One page for many daemons, fed only by the broker."""

"""The daemon's web page. It reads the store, and writes only through `judder.edge.actions`."""

"""The model file, what feeds it, and the prototypes that it is compared with."""

"""More cores than one, with processes, since threads would queue for the interpreter's lock."""

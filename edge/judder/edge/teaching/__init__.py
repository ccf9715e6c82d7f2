"""What people teach a machine: support files, captures and labels."""

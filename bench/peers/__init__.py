"""What users would write in place of Gnomon. Each module is also a script."""

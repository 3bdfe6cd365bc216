"""Single ops with seeded attributes, optional inputs and sizes: the combinations that no exporter happens to write."""

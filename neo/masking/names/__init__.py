"""Which field names are sensitive."""

"""The steps of the routine `tiles`."""

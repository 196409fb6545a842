"""Many holograms in one exposure: each tile of the panel rides on stripes of its own."""

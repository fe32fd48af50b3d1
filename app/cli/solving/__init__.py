"""Commands that work on holograms. They load torch."""

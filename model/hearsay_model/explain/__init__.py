"""The effects that say what pushed a score up or down."""

"""The step from a window of posts to the matrices that the network reads."""

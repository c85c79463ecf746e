"""The sentence encoder: a transformer with heads for a post's score, kind and stance."""

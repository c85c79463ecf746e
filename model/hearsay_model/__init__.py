"""The attention network: features, training, scores and effects. It needs no service."""

"""The rumor model: its features, network, training and explanations. It needs no service."""

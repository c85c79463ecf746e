"""What the model and the services both need: posts, threads, scores and file readers."""

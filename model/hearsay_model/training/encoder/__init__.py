"""The fine-tuning of the sentence encoder and its heads."""

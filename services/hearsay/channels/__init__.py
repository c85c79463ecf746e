"""From alerts to messages: claims, the policy, the wording and the channels."""

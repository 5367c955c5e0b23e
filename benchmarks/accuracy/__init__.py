"""Held-out accuracy of the default network beside black boxes and other maps."""

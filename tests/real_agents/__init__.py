"""The real coding agents, driven by scripts/test-real-agents. Only the model is scripted."""

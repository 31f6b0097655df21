"""One module a suite. Its `run()` yields Markdown sections, and the command finds it by name."""

"""Results as text, JSON, Markdown and HTML. Layout lives here alone."""

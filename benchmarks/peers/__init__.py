"""The programs we race against. Each imports only what it needs, as imports are timed."""

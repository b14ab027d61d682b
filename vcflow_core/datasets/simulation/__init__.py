"""The demo: rendered movies, and simulated people who watch them."""
